- name: a-macro-that-cannot-be-compiled-fails-only-what-calls-it
  files:
    macros/odd.sql: |
      {% macro shouted(word) %}
        {{ word | shout }}
      {% endmacro %}
      {% macro left_early() %}{% break %}{% endmacro %}
    models/plain.sql: select 1 as id
    models/loud.sql: select {{ shouted('a') if execute }} as word
  steps:
    - run: run --select plain --warn-error
    - {run: run, fails: true, says: [shout]}
    - {artifact: run_results.json, status: {model.shop.plain: success, model.shop.loud: error}}

- name: a-config-with-no-quotes-counts-as-empty
  files:
    models/orders.sql: "{{ config(alias=sales, unique_key=id) }} select 1 as id"
  steps:
    - run: run --warn-error
    - {query: "select relkind from pg_class where oid = 'app.orders'::regclass", rows: [v]}
    - write: {models/orders.sql: "{{ config(materialized=table) }} select 1 as id"}
    - {run: run, fails: true, says: [undefined]}

- name: a-number-serves-where-a-config-wants-text
  project: "models: {shop: {+schema: 2024, +severity: high}}"
  files: {models/orders.sql: select 1 as id}
  steps:
    - run: run
    - {query: select id from app_2024.orders, rows: [1]}

- name: a-generic-test-s-definition-among-the-singular-tests-fails-only-itself
  files:
    models/orders.sql: "{% docs orders %}All orders{% enddocs %} select 1 as id"
    tests/positive.sql: "{% test positive(model, column_name) %}select 1{% endtest %}"
  steps:
    - run: run --warn-error
    - {run: test, fails: true}
    - {artifact: run_results.json, status: {test.shop.positive: error}}

- name: a-wrong-hard-deletes-fails-only-its-snapshot
  files:
    models/orders.sql: select 1 as id
    snapshots/history.sql: |
      {% snapshot history %}
      {{ config(unique_key='id', strategy='check', check_cols='all', hard_deletes='keep') }} select 1 as id
      {% endsnapshot %}
      {% snapshot kept() %}
      {{ config(unique_key='id', strategy='check', check_cols='all', snapshot_meta_column_names={'ended': 'x'}) }}
      select 1 as id
      {% endsnapshot %}
  steps:
    - run: run --warn-error
    - {run: snapshot, fails: true}
    - {artifact: run_results.json, status: {snapshot.shop.history: error, snapshot.shop.kept: success}}
    - {query: "select to_regclass('app.history'), id from app.kept", rows: [~|1]}

- name: a-docs-block-is-found-by-as-much-of-its-name-as-dbt-reads
  files:
    models/orders.sql: select 1 as id
    models/words.md: "{% docs order-total %}The sum{% enddocs %}"
    models/orders.yml: "models: [{name: orders, description: '{{ doc(\"order\") }}'}]"
  steps:
    - {run: ls --output json --output-keys description, says: [The sum]}

- name: empty-names-of-a-source-take-their-defaults
  files:
    models/raw.yml: |
      sources:
        - {name: raw, schema: "{{ env_var('SHOP_RAW', '') }}", database: "", tables: [{name: events, identifier: ""}]}
    models/orders.sql: select * from {{ source('raw', 'events') }}
  steps:
    - sql: create schema raw; create table raw.events as select 7 as id
    - run: run
    - {query: select id from app.orders, rows: [7]}

- name: freshness-keeps-its-known-keys-and-the-load-time-beside-config-wins
  files:
    models/raw.yml: |
      sources:
        - name: raw
          loaded_at_field: old
          config:
            loaded_at_field: recent
            freshness: {error_after: {count: 1.5, period: day, unit: x}, owner: me}
          tables: [{name: events}]
  steps:
    - sql: create schema raw; create table raw.events as select now() as recent, now() - interval '30 hours' as old
    - {run: source freshness, fails: true}
    - {artifact: sources.json, status: {source.shop.raw.events: error}}

- name: a-var-that-is-meant-for-models-stays-text-in-yaml
  project: |
    vars: {events: "{{ ref('orders') }}"}
  files:
    models/orders.sql: select 7 as id
    models/report.sql: select * from {{ var('events') }}
    models/report.yml: "models: [{name: report, description: \"Reads {{ var('events') }}\"}]"
  steps:
    - {run: ls --select report --output json --output-keys description, says: ["Reads {{ ref('orders') }}"]}
    - run: run
    - {query: select id from app.report, rows: [7]}

- name: the-last-selector-of-a-name-is-used
  files:
    models/a.sql: select 1 as id
    models/b.sql: select 1 as id
    selectors.yml: "selectors: [{name: one, definition: a}, {name: one, definition: b}]"
  steps:
    - run: run --selector one
    - {artifact: run_results.json, status: {model.shop.b: success}}

- name: a-test-with-a-group-that-does-not-exist-runs
  files:
    models/orders.sql: select 1 as id
    models/orders.yml: "models: [{name: orders, columns: [{name: id, data_tests: [{unique: {config: {group: sales}}}]}]}]"
  steps:
    - {run: build, says: [PASS=2]}

- name: a-unit-test-has-the-schema-of-its-model
  files:
    models/orders.sql: "{{ config(schema='marts') }} select 1 as id"
    models/orders.yml: "unit_tests: [{name: one, model: orders, given: [], expect: {rows: [{id: 1}]}}]"
  steps:
    - {run: ls --resource-type unit_test --output json --output-keys schema, says: [app_marts]}
    - {run: build, says: [PASS=2]}

- name: the-last-entry-for-a-singular-test-is-used
  files:
    tests/fine.sql: select 1 where false
    tests/tests.yml: "data_tests: [{name: fine, description: first}, {name: fine, description: second}]"
  steps:
    - {run: ls --output json --output-keys description, says: [second]}

- name: a-value-in-a-yaml-block-loses-its-last-line-end
  files:
    models/raw.yml: |
      sources:
        - name: raw
          tables:
            - name: events
              identifier: >
                event_log
              columns:
                - name: kind
                  data_tests:
                    - accepted_values:
                        arguments:
                          values:
                            - |
                              click
  steps:
    - sql: create schema raw; create table raw.event_log as select 'click' as kind
    - {run: test, says: [PASS=1]}

- name: a-package-s-test-loses-its-config-to-a-namesake-in-the-project
  files:
    packages.yml: "packages: [{local: kit}]"
    kit/dbt_project.yml: "{name: kit, version: '1.0', config-version: 2}"
    kit/macros/odd.sql: "{% test odd(model) %}{{ config(severity='warn') }} select 1{% endtest %}"
    models/orders.sql: select 1 as id
    models/orders.yml: "models: [{name: orders, data_tests: [kit.odd]}]"
  steps:
    - run: deps
    - {run: build, says: [WARN=1]}
    - write: {macros/odd.sql: "{% test odd(model) %}select 1 where false{% endtest %}"}
    - {run: build --no-partial-parse, fails: true, says: [ERROR=1]}

- name: an-exposure-takes-the-meta-of-its-whole-section
  project: "exposures: {meta: {team: data, tier: 1}}"
  files:
    models/board.yml: |
      exposures: [{name: board, type: dashboard, owner: {name: Sales}, config: {meta: {tier: 2}}}]
    models/seen.sql: |
      {% set meta = graph.exposures['exposure.shop.board'].meta if execute else {} %}
      select '{{ meta.team }}' as team, '{{ meta.tier }}' as tier
  steps:
    - run: run
    - {query: select * from app.seen, rows: ["data|2"]}

- name: a-macro-equals-itself
  beyond_dbt: dbt 1.12 makes a new object at each look-up.
  files:
    macros/one.sql: "{% macro one() %}1{% endmacro %}"
    models/same.sql: select {{ shop.one in [shop.one] }} as same
  steps:
    - run: run
    - {query: select * from app.same, rows: [t]}

- name: a-quoted-value-loses-its-last-line-end
  files:
    models/orders.yml: "models:\n- name: orders\n  config:\n    alias: 'sales\n\n      '\n"
    models/orders.sql: select '{{ config.get('alias') }}' = 'sales' as is_bare
  steps:
    - run: run
    - {query: select * from app.sales, rows: [t]}

- name: names-that-differ-only-in-case-fail-only-their-models
  beyond_dbt: dbt builds the first of the two.
  files:
    models/a.sql: "{{ config(alias='sales') }} select 1 as id"
    models/b.sql: "{{ config(alias='SALES') }} select 2 as id"
    models/c.sql: select 3 as id
  steps:
    - run: run --select c
    - write: {models/a.sql: "{{ config(alias='sales') }} select 4 as id"}
    - {run: run, fails: true, says: [differ only in case]}
    - {artifact: run_results.json, status: {model.shop.a: error, model.shop.b: error, model.shop.c: success}}
