"""Stands in for the shop's loader.

With `hours_late` over 24, the payments gate of `shop` fails. With `bad_payment`, a test of its revenue does.
"""

try:
    from airflow.sdk import DAG, Param
except ImportError:  # Airflow 2
    from airflow.models import DAG, Param
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

with DAG(
    dag_id="shop_load",
    schedule=None,
    params={"hours_late": Param(0, type="integer", minimum=0), "bad_payment": Param(False, type="boolean")},
    doc_md=__doc__,
) as dag:
    SQLExecuteQueryOperator(
        task_id="load", conn_id="shop_warehouse", sql="shop_raw_data.sql", do_xcom_push=False
    )
