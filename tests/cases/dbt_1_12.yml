- name: dbt-project-yml-reads-the-vars-file-and-the-command-line-ranks-above-it
  project: |
    models: {shop: {+alias: "{{ var('table') }}"}}
  files:
    vars.yml: "vars: {table: sales, rate: 2, shop: {region: eu}}"
    models/orders.sql: select {{ var('rate') }} as rate, '{{ var('region') }}' as region
  steps:
    - run: run
    - {query: select * from app.sales, rows: [2|eu]}
    - write: {vars.yml: "vars: {table: sales, rate: 3, shop: {region: us}}"}
    - run: run
    - {query: select * from app.sales, rows: [3|us]}
    - run: "run --vars '{rate: 4}'"
    - {query: select * from app.sales, rows: [4|us]}

- name: vars-in-both-files-are-refused
  project: "vars: {rate: 1}"
  files: {vars.yml: "vars: {rate: 2}", models/orders.sql: select 1 as id}
  steps:
    - {run: parse, fails: true, says: [vars.yml]}

- name: a-vars-file-that-appears-later-is-read
  files: {models/orders.sql: "select {{ var('rate', 1) }} as rate"}
  steps:
    - run: run
    - write: {vars.yml: "vars: {rate: 2}"}
    - run: run
    - {query: select * from app.orders, rows: [2]}

- name: on-error-continue-does-not-outrank-another-failed-parent-or-a-failed-test
  files:
    models/shaky.sql: "{{ config(on_error='continue', materialized='table') }} select 1 / 0 as id"
    models/tested.sql: "{{ config(on_error='continue') }} select null::int as id"
    models/broken.sql: "{{ config(materialized='table') }} select 1 / 0 as id"
    models/child.sql: "-- {{ ref('shaky') }}\nselect 1 as id"
    models/grandchild.sql: select * from {{ ref('child') }}
    models/of_both.sql: "-- {{ ref('shaky') }} {{ ref('broken') }}\nselect 1 as id"
    models/of_tested.sql: select * from {{ ref('tested') }}
    tests/filled.sql: select * from {{ ref('tested') }} where id is null
  steps:
    - {run: build, fails: true}
    - artifact: run_results.json
      status:
        model.shop.shaky: error
        model.shop.child: success
        model.shop.grandchild: success
        model.shop.broken: error
        model.shop.of_both: skipped
        model.shop.tested: success
        test.shop.filled: fail
        model.shop.of_tested: skipped

- name: the-pointer-follows-the-latest-version-and-takes-an-alias
  project: "flags: {latest_version_pointer_enabled_by_default: true}"
  files:
    models/prices_v1.sql: select 1 as v
    models/prices_v2.sql: select 2 as v
    models/rates_v1.sql: select 5 as v
    models/taxes_v1.sql: select 6 as v
    models/prices.yml: "models: [{name: prices, latest_version: 1, versions: [{v: 1}, {v: 2}]}]"
    models/others.yml: |
      models:
        - {name: rates, config: {latest_version_pointer: {alias: rates_now}}, versions: [{v: 1}]}
        - {name: taxes, config: {latest_version_pointer: {enabled: false}}, versions: [{v: 1}]}
  steps:
    - run: run
    - {query: "select p.v, r.v, to_regclass('app.taxes') from app.prices p, app.rates_now r", rows: [1|5|~]}
    - write: {models/prices.yml: "models: [{name: prices, latest_version: 2, versions: [{v: 1}, {v: 2}]}]"}
    - run: run
    - {query: select v from app.prices, rows: [2]}

- name: a-pointer-never-replaces-another-model
  files:
    models/prices_v1.sql: select 1 as v
    models/legacy.sql: "{{ config(alias='prices') }} select 9 as v"
    models/prices.yml: |
      models: [{name: prices, config: {latest_version_pointer: {enabled: true}}, versions: [{v: 1}]}]
  steps:
    - run: run --select legacy
    - {run: run, fails: true, says: [prices]}
    - {query: select v from app.prices, rows: [9]}

- name: jinja-extensions-serve-macros-and-docs-and-need-the-flag
  files:
    models/orders.sql.j2: select {{ seven() }} as id
    models/plain.sql: select 1 as id
    macros/seven.sql.jinja: "{% macro seven() %}7{% endmacro %}"
    models/words.md.jinja2: "{% docs words %}All orders{% enddocs %}"
  steps:
    - run: run
    - {artifact: run_results.json, status: {model.shop.plain: success}}
    - write:
        dbt_project.yml: "{name: shop, version: '1.0', profile: shop, flags: {allow_jinja_file_extensions: true}}"
        models/orders.yml: "models: [{name: orders, description: '{{ doc(\"words\") }}'}]"
    - {run: ls --select orders --output json --output-keys description, says: [All orders]}
    - run: run
    - {query: select id from app.orders, rows: [7]}

- name: the-selector-method-takes-wildcards-operators-and-intersections
  files:
    models/a.sql: select 1 as id
    models/b.sql: select * from {{ ref('a') }}
    models/c.sql: select 1 as id
    selectors.yml: |
      selectors:
        - {name: just_a, definition: a}
        - {name: just_c, definition: c}
        - {name: loop, definition: "selector:loop+"}
  steps:
    - run: run --select selector:just_a+
    - {artifact: run_results.json, status: {model.shop.a: success, model.shop.b: success}}
    - run: run --select selector:just_*,c
    - {artifact: run_results.json, status: {model.shop.c: success}}
    - run: run --exclude selector:just_*
    - {artifact: run_results.json, status: {model.shop.b: success}}
    - {run: run --select selector:absent, fails: true, says: [absent]}
    - {run: run --select selector:loop, fails: true, says: [loop]}

- name: the-environment-ranks-above-the-env-file
  files:
    .env: "PATH=nowhere\nexport SHOP_REGION='north east' # a comment\n"
    models/orders.sql: select '{{ env_var('SHOP_REGION') }}' as region, {{ env_var('PATH') == 'nowhere' }} as lost
  steps:
    - run: run
    - {query: select * from app.orders, rows: [north east|f]}

- name: an-empty-seed-has-its-columns-and-no-rows
  files: {seeds/rates.csv: "id,day\n1,2024-01-31\n"}
  steps:
    - run: seed --empty
    - {query: select count(*) from app.rates, rows: [0]}
    - run: seed
    - {query: "select id + 1, day + 1 from app.rates", rows: [2|2024-02-01]}

- name: run-operation-takes-sql-with-jinja
  files: {models/orders.sql: "{{ config(materialized='table') }} select 1 as id"}
  steps:
    - run: run
    - run: run-operation --sql "insert into {{ ref('orders') }} values ({{ 1 + 1 }})"
    - {query: select id from app.orders order by 1, rows: [1, 2]}
    - {run: run-operation --sql "select 1 / 0", fails: true}
    - {run: run-operation some_macro --sql "select 1", fails: true}

- name: a-test-runs-its-sql-header-under-the-flag
  project: "flags: {require_sql_header_in_test_configs: true}"
  files:
    tests/headed.sql: |
      {{ config(sql_header="set shop.level = '3';") }}
      select 1 where current_setting('shop.level') <> '3'
  steps:
    - run: test
    - {artifact: run_results.json, status: {test.shop.headed: pass}}

- name: analyses-have-their-own-section-under-the-flag
  project: |
    flags: {require_corrected_analysis_fqns: true}
    analyses: {shop: {old: {+enabled: false}}}
  files: {analyses/old/before.sql: select 1, analyses/after.sql: select 1}
  steps:
    - {run: ls --resource-type analysis, says: [shop.after], hides: [before]}

- name: graph-has-the-unit-tests
  files:
    models/orders.sql: select 1 as id
    models/orders.yml: "unit_tests: [{name: one, model: orders, given: [], expect: {rows: [{id: 1}]}}]"
    models/counted.sql: select {{ graph.unit_tests | length if execute else 0 }} as n
  steps:
    - run: run
    - {query: select n from app.counted, rows: [1]}

- name: a-model-declares-its-semantic-model-and-metrics
  files:
    models/orders.sql: select 1 as id, current_date as placed, 5 as total
    models/days.sql: select current_date as day
    models/orders.yml: |
      models:
        - name: days
          time_spine: {standard_granularity_column: day}
          columns: [{name: day, granularity: day}]
        - name: orders
          semantic_model: {enabled: true}
          agg_time_dimension: placed
          columns:
            - {name: id, entity: {type: primary, name: order_key}}
            - {name: placed, granularity: day, dimension: {type: time}}
          metrics:
            - {name: revenue, type: simple, agg: sum, expr: total}
      metrics:
        - {name: doubled, type: derived, expr: revenue * 2, input_metrics: [{name: revenue}]}
  steps:
    - run: run --select +metric:doubled
    - {artifact: run_results.json, status: {model.shop.orders: success}}
    - {run: ls --select orders+, says: ["semantic_model:shop.orders", "metric:shop.revenue", "metric:shop.doubled"]}

- name: a-ref-of-the-project-takes-its-own-arguments-in-tests-under-the-flag
  project: "flags: {support_custom_ref_kwargs: true}"
  files:
    macros/ref.sql: |
      {% macro ref(name, twin=false) %}{{ return(builtins.ref(name ~ ('_twin' if twin else ''))) }}{% endmacro %}
    models/people.sql: select 2 as id
    models/people_twin.sql: select 1 as id
    models/orders.sql: select id from {{ ref('people', twin=true) }}
    models/orders.yml: |
      models:
        - name: orders
          columns:
            - name: id
              data_tests: [{relationships: {name: known, arguments: {to: "ref('people', twin=true)", field: id}}}]
      unit_tests:
        - name: passes_on
          model: orders
          given: [{input: "ref('people', twin=true)", rows: [{id: 5}]}]
          expect: {rows: [{id: 5}]}
  steps:
    - {run: build, says: [PASS=5]}

- name: a-microbatch-strategy-of-the-project-runs-unbatched-where-the-flag-is-off
  project: "flags: {require_batched_execution_for_custom_microbatch_strategy: false}"
  files:
    macros/own.sql: |
      {% macro get_incremental_microbatch_sql(arg_dict) %}
        insert into {{ arg_dict['target_relation'] }} select * from {{ arg_dict['temp_relation'] }}
      {% endmacro %}
    models/events.sql: "{{ config(event_time='at') }} select 1 as id, timestamp '2001-01-01' as at"
    models/daily.sql: |
      {{ config(materialized='incremental', incremental_strategy='microbatch', unique_key='id',
                event_time='at', batch_size='year', begin='2024-01-01') }}
      select * from {{ ref('events') }}
  steps:
    - run: run
    - run: run
    - {query: select id from app.daily, rows: [1, 1]}
