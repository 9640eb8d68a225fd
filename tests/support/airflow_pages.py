"""What Airflow stores for its pages. It runs in the Airflow worker's process."""

import json

from tests.support.airflow_worker import bag_with


def serialized(dag_id):
    from airflow.serialization import serialized_objects

    codec = getattr(serialized_objects, "DagSerialization", None) or serialized_objects.SerializedDAG
    with bag_with({}) as bag:
        stored = json.loads(json.dumps(codec.to_dict(bag.dags[dag_id])))
    return {task["__var"]["task_id"]: task["__var"] for task in stored["dag"]["tasks"]}


def compiled_sql(dag_id):
    from airflow.models.renderedtifields import RenderedTaskInstanceFields
    from airflow.utils.session import create_session

    with create_session() as session:
        rows = session.query(RenderedTaskInstanceFields).filter_by(dag_id=dag_id)
        return {row.task_id: row.rendered_fields.get("compiled_sql") for row in rows}


def stop_openlineage():
    """Its listener keeps a pool of processes, which this one would wait for at its exit."""
    from airflow.providers.openlineage.plugins.listener import get_openlineage_listener

    get_openlineage_listener().executor.shutdown()


def folder_names(identifiers):
    from airflow_dbtlite.provider.run.publishing import folder_name

    return list(map(folder_name, identifiers))
