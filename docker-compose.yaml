# Airflow, a PostgreSQL warehouse and the example DAGs, for trying things out on one machine. See docs/guides/deploying.md.
name: airflow-dbtlite

services:
  airflow:
    build:
      context: .
      dockerfile_inline: |
        FROM apache/airflow:3.3.2
        COPY --chown=airflow pyproject.toml README.md LICENSE /tmp/source/
        COPY --chown=airflow airflow_dbtlite /tmp/source/airflow_dbtlite
        COPY --chown=airflow dags/examples /tmp/source/dags/examples
        RUN pip install --no-cache-dir "apache-airflow==3.3.2" /tmp/source
    command: standalone
    environment:
      AIRFLOW__CORE__EXECUTOR: LocalExecutor
      AIRFLOW__CORE__LOAD_EXAMPLES: "false"
      AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "false"
      # No login: the port below is open to this machine only.
      AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS: "true"
      AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:airflow@metadata/airflow
      AIRFLOW_CONN_SHOP_WAREHOUSE: postgresql://shop:example-only@warehouse:5432/analytics
      SHOP_WAREHOUSE_TYPE: postgres
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - ./dags/examples:/opt/airflow/dags:ro
    depends_on:
      metadata:
        condition: service_healthy
      warehouse:
        condition: service_healthy

  metadata:
    image: postgres:16
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: airflow
    healthcheck: &ready
      # Over TCP, because the server that sets up a new database answers on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      retries: 30

  warehouse:
    image: postgres:16
    environment:
      POSTGRES_USER: shop
      POSTGRES_PASSWORD: example-only
      POSTGRES_DB: analytics
    ports:
      - 127.0.0.1:5433:5432
    healthcheck: *ready
