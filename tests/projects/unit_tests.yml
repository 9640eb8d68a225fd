# Unit tests in every form. Those named `wrong_*` must fail, and the others pass.
dbt_project.yml: "{name: shop, version: '1.0', config-version: 2, profile: shop, vars: {rate: 1}}"
macros/fee.sql: "{% macro fee() %}0{% endmacro %}"
packages.yml: "packages: [{local: dbt_packages/org}]"
dbt_packages/org/dbt_project.yml: "{name: org, version: '1.0', config-version: 2}"
dbt_packages/org/macros/bonus.sql: "{% macro bonus() %}0{% endmacro %}"
models/orders.sql: |
  {{ config(materialized='table') }}
  select 1 as id, cast(1.5 as decimal(10, 2)) as "Amount", cast('a' as varchar(10)) as note, date '2024-01-01' as placed, true as paid
models/recent.sql: "{{ config(materialized='ephemeral') }} select id from {{ ref('orders') }}"
models/priced.sql: |
  with own as (select * from {{ ref('orders') }})
  select id, "Amount" * {{ var('rate') }} + {{ fee() }} + {{ org.bonus() }} as total, note, placed, paid,
    '{{ env_var("REGION", "eu") }}' as region, {{ dbt.current_timestamp() }} as seen
  from own -- a last comment
models/joined.sql: select count(*) as n from {{ ref('recent') }} a join {{ source('raw', 'events') }} b using (id)
models/added.sql: |
  {{ config(materialized='incremental') }}
  select id from {{ ref('orders') }} {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}
models/person_v1.sql: select id from {{ ref('orders') }}
models/person_v2.sql: select id + 0 as id from {{ ref('orders') }}
models/person_v3.sql: select id + 1 as id from {{ ref('orders') }}
tests/fixtures/two_orders.csv: |
  id,amount,note
  1,2.50,"it's, 100%"
  2,,
tests/fixtures/one_event.sql: select 1 as id
models/schema.yml: |
  sources: [{name: raw, tables: [{name: events}]}]
  models: [{name: person, versions: [{v: 1}, {v: 2}, {v: 3}]}]
  unit_tests:
    - name: dict_rows_in_any_order
      model: priced
      given: [{input: "ref('orders')", rows: [{id: 1, Amount: 2, placed: 2024-02-29, paid: false}, {id: 2}]}]
      expect: {rows: [{id: 2, total: null, placed: null, paid: null}, {id: 1, total: "2.00", placed: 2024-02-29, paid: false}]}
    - name: csv_file_and_inline_csv
      model: priced
      given: [{input: "ref('orders')", format: csv, fixture: two_orders}]
      expect:
        format: csv
        rows: |
          total,note
          2.50,"it's, 100%"
          ,
    - name: overrides
      model: priced
      overrides:
        vars: {rate: 10}
        env_vars: {REGION: us}
        macros: {fee: 100, org.bonus: 1000, dbt.current_timestamp: "timestamp '2024-01-01 10:00:00'"}
      given: [{input: "ref('orders')", rows: [{Amount: 1}]}]
      expect: {rows: [{total: "1110.00", region: us, seen: "2024-01-01 10:00:00"}]}
    - name: no_rows
      model: priced
      given: [{input: "ref('orders')", rows: []}]
      expect: {rows: []}
    - name: sql_fixtures_for_an_ephemeral_and_a_source
      model: joined
      given:
        - {input: "ref('recent')", format: sql, rows: "select 1 as id union all select 1"}
        - {input: "source('raw', 'events')", format: sql, fixture: one_event}
      expect: {format: sql, rows: "select 2 as n"}
    - name: first_run
      model: added
      overrides: {macros: {is_incremental: false}}
      given: [{input: "ref('orders')", rows: [{id: 1}, {id: 2}]}]
      expect: {rows: [{id: 1}, {id: 2}]}
    - name: later_run
      model: added
      overrides: {macros: {is_incremental: true}}
      given: [{input: "ref('orders')", rows: [{id: 1}, {id: 2}]}, {input: this, rows: [{id: 1}]}]
      expect: {rows: [{id: 2}]}
    - name: older_versions
      model: person
      versions: {exclude: [3]}
      given: [{input: "ref('orders')", rows: [{id: 5}]}]
      expect: {rows: [{id: 5}]}
    - name: wrong_value
      model: priced
      given: [{input: "ref('orders')", rows: [{id: 1, Amount: 2}]}]
      expect: {rows: [{id: 1, total: 3}]}
    - name: wrong_count_of_equal_rows
      model: priced
      given: [{input: "ref('orders')", rows: [{id: 1}, {id: 1}]}]
      expect: {rows: [{id: 1}]}
    - name: wrong_to_expect_nothing
      model: priced
      given: [{input: "ref('orders')", rows: [{id: 1}]}]
      expect: {rows: []}
