from airflow_dbtlite.warehouses.postgres.warehouse import PostgresWarehouse


class TinyWarehouse(PostgresWarehouse):
    type = "tinypg"
    strategies = ("append", "delete+insert")
