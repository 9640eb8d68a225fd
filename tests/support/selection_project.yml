# A project with something for every selector method. Each key is a file.
dbt_project.yml: |
  name: shop
  profile: shop
  on-run-start: ["select 1"]
  models:
    shop:
      staging: {+tags: [staging]}
      marts: {+materialized: table, +meta: {pii: true, owner: sales}}
seeds/countries.csv: "code\nNL\n"
analyses/look.sql: "select * from {{ ref('orders') }}"
snapshots/history.sql: |
  {% snapshot history %}
  {{ config(unique_key='id', strategy='check', check_cols='all') }} select * from {{ ref('customers') }}
  {% endsnapshot %}
tests/totals_agree.sql: "{{ config(severity='warn') }} select * from {{ ref('orders') }}, {{ ref('stg_orders') }}"
tests/raw_agrees.sql: "select * from {{ ref('customers') }}, {{ source('web', 'visits') }}"
models/blank.sql: ""
models/retired.sql: "{{ config(enabled=false) }} select 1"
models/staging/stg_orders.sql: "select * from {{ source('raw', 'orders') }}"
models/staging/stg_customers.sql: "select * from {{ source('raw', 'customers') }}, {{ ref('countries') }}"
models/marts/joined.sql: "{{ config(materialized='ephemeral') }} select * from {{ ref('stg_orders') }}"
models/marts/orders.sql: |
  {{ config(materialized='incremental', unique_key=['id', 'day'], tags=['nightly']) }}
  select * from {{ ref('joined') }}
models/marts/customers.sql: "select * from {{ ref('stg_customers') }}, {{ ref('calendar') }}"
models/marts/finance/revenue.sql: "select * from {{ ref('orders') }}, {{ ref('customers') }}"
models/prices_v1.sql: select 1 as id
models/prices_v2.sql: select 1 as id
models/prices_v10.sql: select 1 as id
models/sources.yml: |
  sources:
    - name: raw
      tags: [landed]
      tables:
        - {name: orders, columns: [{name: id, data_tests: [not_null]}]}
        - {name: customers}
    - {name: web, tables: [{name: visits}]}
models/properties.yml: |
  groups: [{name: money, owner: {name: Ada}}]
  models:
    - name: orders
      columns:
        - {name: id, tags: [key], data_tests: [unique]}
        - {name: customer_id, data_tests: [{relationships: {arguments: {to: "ref('customers')", field: id}}}]}
    - name: revenue
      config: {group: money, access: public}
      columns: [{name: id, data_tests: [not_null]}]
    - {name: prices, latest_version: 2, versions: [{v: 1}, {v: 2}, {v: 10}]}
  exposures:
    - {name: dashboard, type: dashboard, owner: {name: Ada}, depends_on: ["ref('revenue')"]}
  unit_tests:
    - {name: sums_up, model: revenue, given: [], expect: {rows: []}}
packages.yml: "packages: [{local: dbt_packages/dates}]"
dbt_packages/dates/dbt_project.yml: "name: dates"
dbt_packages/dates/models/calendar.sql: select 1 as day
selectors.yml: |
  selectors:
    - {name: text, definition: "tag:nightly+"}
    - {name: pair, definition: {tag: staging}}
    - {name: depth, definition: {method: fqn, value: revenue, parents: true, parents_depth: 1}}
    - {name: at, definition: {method: source, value: raw.orders, childrens_parents: true}}
    - {name: careful, definition: {method: fqn, value: orders, indirect_selection: cautious}}
    - {name: boolean, definition: {method: config.meta.pii, value: true}}
    - name: trimmed
      definition: {method: path, value: models/marts, exclude: [{tag: nightly}, joined]}
    - name: nested
      definition:
        union:
          - intersection: [+revenue, "config.materialized:view"]
          - {method: selector, value: text}
          - exclude: ["package:dates", "test_type:singular"]
    - name: careful_pair
      definition:
        union:
          - {method: fqn, value: orders, indirect_selection: cautious}
          - {method: fqn, value: customers, indirect_selection: cautious}
