models:
  - name: customers
    description: One row a customer, with the name of their country.
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
      - name: country
        data_tests: [not_null]
  - name: revenue_by_country
    description: What customers have paid, without refunds.
    config:
      wap: true # published only once its tests have passed
