# A project that uses much of dbt's language. tests/test_differential.py builds it with dbt-core and with dbtlite.
dbt_project.yml: |
  name: shop
  version: "1.0"
  config-version: 2
  profile: shop
  flags: {skip_nodes_if_on_run_start_fails: false}  # where the two have different defaults
  dispatch:
    - {macro_namespace: dbt, search_order: [shop, org, dbt]}
  on-run-start: "create table if not exists {{ target.schema }}.log (line text)"
  on-run-end:
    - "{% for r in results if r.node.resource_type != 'exposure' %}insert into {{ target.schema }}.log values ('{{ r.node.unique_id }} {{ r.status }} {{ r.failures }}');{% endfor %}"
    - "insert into {{ target.schema }}.log values ('{{ schemas | sort | join(' ') }}')"
  vars:
    statuses: [placed, shipped]
    upstream: "{{ ref('stg_orders') }}"
    org: {rate: 3}
  models:
    +meta: {team: data}
    shop:
      +materialized: view
      marts:
        +materialized: "{{ 'table' if target.name == 'dev' else 'view' }}"
        +schema: marts
        +tags: [mart]
    org:
      unwanted: {+enabled: false}
  seeds:
    shop:
      orders: {+column_types: {code: text}}
  data_tests:
    shop:
      +tags: checks
selectors.yml: |
  selectors:
    - name: marts
      definition: {method: tag, value: mart, parents: true}
seeds/orders.csv: |
  id,customer_id,status,amount,code,placed_at
  1,1,placed,10.5,007,2024-01-31 10:00:00
  2,1,shipped,4,008,2024-02-01 11:30:00
  3,2,lost,,009,2024-02-29 00:00:00
  4,9,placed,1,009,2024-03-01 23:59:59
seeds/customers.csv: |
  id,Full Name
  1,Zoë O'Neil
  2,"Li, Wei"
models/staging/base_orders.sql: |
  {{ config(materialized='ephemeral') }}
  select * from {{ ref('orders') }} -- a last comment
models/staging/stg_orders.sql: |
  with own as (select * from {{ ref('base_orders') }})
  select id, customer_id, status, {{ org.taxed('amount') }} as amount, code, placed_at from own
models/staging/stg_events.sql: |
  select * from {{ source('raw', 'events') }}
models/staging/sources.yml: |
  sources:
    - name: raw
      description: "{{ doc('raw') }}"
      tags: [landed]
      config:
        loaded_at_field: loaded_at
        freshness: {warn_after: {count: 1, period: day}}
      tables:
        - name: events
          identifier: "{{ var('events_table', 'events_v2') }}"
          config: {meta: {pii: false}}
          columns:
            - {name: id, data_tests: [unique, not_null]}
models/staging/schema.yml: |
  x-key: &key
    data_tests: [unique, not_null]
  models:
    - name: stg_orders
      description: "{{ doc('orders') }}"
      columns:
        - <<: *key
          name: id
        - name: status
          config: {tags: [enum]}
          data_tests:
            - accepted_values:
                arguments: {values: "{{ var('statuses') }}"}
                config: {severity: warn, store_failures: true}
        - name: customer_id
          data_tests:
            - relationships: {arguments: {to: "ref('customers')", field: id}, config: {error_if: ">1"}}
        - name: amount
          data_tests:
            - not_null: {name: amount_is_known_unless_lost, config: {where: "status <> 'lost'"}}
            - org.at_least: {arguments: {least: 1}}
      data_tests:
        - test_name: unique
          arguments: {column_name: "code || '-' || status || '-' || 'a rather long suffix for an alias'"}
    - name: missing_model
      columns: [{name: id, data_tests: [unique]}]
  seeds:
    - name: customers
      columns:
        - {name: Full Name, quote: true, data_tests: [not_null]}
models/docs.md: |
  {% docs orders %}
  One row for each **order**. {% raw %}{{ not rendered }}{% endraw %}
  {% enddocs %}
  {% docs raw %} Landed by the loader. {% enddocs %}
models/marts/totals.sql: |
  {{ config(alias='order_totals', post_hook="delete from {{ this }} where customer_id not in (select id from {{ ref('customers') }})") }}
  {% set statuses = run_query('select distinct status from ' ~ var('upstream') ~ ' order by 1').columns[0].values() if execute else [] %}
  select customer_id
  {% for status in statuses %}, sum(case when status = '{{ status }}' then amount end) as {{ adapter.quote(status) }}{% endfor %}
  from {{ var('upstream') }} group by 1
models/marts/daily.sql: |
  {{ config(materialized='incremental', unique_key=['day', 'status']) }}
  select cast({{ dbt.date_trunc('day', 'placed_at') }} as date) as day, status, count(*) as n, {{ is_incremental() }} as again
  from {{ ref('stg_orders') }}
  {% if is_incremental() %} where placed_at >= (select max(day) from {{ this }}) {% endif %}
  group by 1, 2
models/marts/person_v1.sql: select id from {{ ref('customers') }}
models/marts/person.sql: select id, "Full Name" as name from {{ ref('customers') }}
models/marts/people.sql: |
  select a.id, b.name from {{ ref('person', v=1) }} a join {{ ref('person') }} b using (id) cross join {{ ref('org', 'calendar') }}
models/marts/introspection.sql: |
  -- depends_on: {{ ref('stg_orders') }}
  {% set lines = [] %}
  {% if execute %}
    {% for node in graph.nodes.values() %}
      {% do lines.append([node.unique_id, node.fqn | join('.'), node.tags | sort | join, node.config.materialized, node.config.enabled, node.schema, node.alias] | join(' ')) %}
    {% endfor %}
    {% for column in adapter.get_columns_in_relation(ref('stg_orders')) %}
      {% do lines.append([column.quoted, column.data_type, column.is_string(), column.is_number()] | join(' ')) %}
    {% endfor %}
    {% do lines.append(ref('stg_orders').include(database=false).quote(identifier=false) | string) %}
    {% do lines.append(api.Relation.create(schema='a', identifier='b').incorporate(path={'schema': 'c'}) | string) %}
    {% do lines.append(graph.metrics.keys() | sort | join(' ') ~ model.config.meta ~ model.path ~ flags.WHICH) %}
  {% endif %}
  {% for line in lines %} select '{{ dbt.escape_single_quotes(line) }}' as line union all {% endfor %} select 'end'
models/marts/broken.sql: select nope from {{ ref('stg_orders') }}
models/marts/after_broken.sql: select * from {{ ref('broken') }}
models/marts/after_failed_test.sql: select * from {{ ref('stg_events') }}
models/marts/spine.sql: select cast('2024-01-01' as date) as date_day
models/marts/schema.yml: |
  groups:
    - {name: crm, owner: {name: CRM}}
  models:
    - name: person
      latest_version: 2
      config: {group: crm, access: public}
      columns:
        - {name: id, data_tests: [unique]}
        - {name: name, data_tests: [not_null]}
      versions:
        - {v: 1, columns: [{include: all, exclude: [name]}], config: {materialized: view}}
        - {v: 2}
    - name: spine
      time_spine: {standard_granularity_column: date_day}
      columns: [{name: date_day, granularity: day}]
  exposures:
    - name: board
      type: dashboard
      owner: {email: board@example.com}
      depends_on: ["ref('totals')", "source('raw', 'events')", "metric('revenue')"]
  semantic_models:
    - name: sales
      model: ref('stg_orders')
      defaults: {agg_time_dimension: placed_at}
      entities: [{name: sale, type: primary, expr: id}]
      dimensions: [{name: placed_at, type: time, type_params: {time_granularity: day}}]
      measures:
        - {name: revenue, agg: sum, expr: amount}
        - {name: sale_count, agg: sum, expr: 1, create_metric: true}
  metrics:
    - {name: revenue, label: Revenue, type: simple, type_params: {measure: revenue}, filter: "{{ Entity('sale') }} > 0"}
    - {name: basket, label: Basket, type: ratio, type_params: {numerator: revenue, denominator: sale_count}}
  saved_queries:
    - {name: weekly, query_params: {metrics: [basket]}}
analyses/look.sql: select * from {{ ref('totals') }}
tests/no_events_yet.sql: select * from {{ ref('stg_events') }}
macros/taxed.sql: |
  {% macro default__taxed(column) %}({{ org.default__taxed(column) }} + 1){% endmacro %}
packages.yml: "packages: [{local: dbt_packages/org}]"
dbt_packages/org/dbt_project.yml: |
  {name: org, version: "1.0", config-version: 2, vars: {rate: 2}, models: {org: {+materialized: table}}}
dbt_packages/org/macros/all.sql: |
  {% macro taxed(column) %}{{ return(adapter.dispatch('taxed', 'org')(column)) }}{% endmacro %}
  {% macro default__taxed(column) %}({{ column }} * {{ var('rate', 5) }}){% endmacro %}
  {% macro default__generate_schema_name(custom, node) %}
    {{ target.schema ~ ('_org_' ~ custom if custom else '') }}
  {% endmacro %}
  {% test at_least(model, column_name, least) %}
    {{ config(severity='warn') }} select * from {{ model }} where {{ column_name }} < {{ least }}
  {% endtest %}
dbt_packages/org/models/calendar.sql: select {{ var('rate') }} as rate
dbt_packages/org/models/unwanted/old.sql: select 1 as x
dbt_packages/org/models/schema.yml: |
  models: [{name: old, columns: [{name: x, data_tests: [unique]}]}]
