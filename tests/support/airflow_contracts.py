"""What provider/compat relies on in Airflow. Each function runs in the process that has imported Airflow."""

import json
import os
from datetime import timedelta
from unittest.mock import patch


def _dag(**arguments):
    from airflow_dbtlite.provider.compat import sdk

    return sdk.DAG("contract", schedule=None, **arguments)


def an_operator_that_skips_its_own_init_is_a_whole_task():
    from airflow_dbtlite.provider.compat import sdk, shortcuts

    class Own(sdk.BaseOperator):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)

    dag = _dag(default_args={"retries": 3, "execution_timeout": timedelta(seconds=5)}, params={"p": 1})
    group = sdk.TaskGroup("g", dag=dag, default_args={"pool": "heavy"})
    quick = shortcuts.new_operator(Own, task_id="quick", dag=dag, task_group=group)
    usual = Own(task_id="usual", dag=dag, task_group=group)
    fields = {"retries", "pool", "execution_timeout", "params", "owner", "start_date"}
    assert {name: getattr(quick, name) for name in fields} == {name: getattr(usual, name) for name in fields}
    assert (quick.retries, quick.pool, dag.get_task("g.quick")) == (3, "heavy", quick)


def an_edge_is_just_two_ids():
    from airflow_dbtlite.provider.compat import sdk, shortcuts

    dag = _dag()
    first, quick, usual = (sdk.BaseOperator(task_id=name, dag=dag) for name in ("first", "quick", "usual"))
    shortcuts.set_upstream(quick, [first])
    usual.set_upstream(first)
    assert quick.upstream_list == usual.upstream_list == [first]
    assert {task.task_id for task in first.downstream_list} == {"quick", "usual"}
    assert dag.roots == [first]


def every_way_to_look_a_task_up_asks_for_it():
    from airflow_dbtlite.provider.compat import internals, sdk, shortcuts

    dag, asked = _dag(), []
    group = sdk.TaskGroup("g", dag=dag, parent_group=dag.task_group)

    def supply(task_id):
        if task_id not in asked:
            asked.append(task_id)
            sdk.BaseOperator(task_id=task_id.removeprefix("g."), dag=dag, task_group=group)

    shortcuts.supply_on_demand(dag, [group], supply)
    assert internals.tasks_built(dag) == {}
    found = [dag.get_task("g.a"), dag.task_dict["g.b"], group.get_child_by_label("c")]
    found.append(group["d"] if sdk.AIRFLOW_3 else group.get_child_by_label("d"))
    assert [task.task_id for task in found] == ["g.a", "g.b", "g.c", "g.d"]
    assert dag.has_task("g.e")
    assert list(internals.tasks_built(dag)) == asked
    assert {"g", "g.a"} <= set(internals.used_ids(group))


def wiring_an_empty_group_asks_for_its_leaves():
    from airflow_dbtlite.provider.compat import sdk, shortcuts

    dag = _dag()
    group = shortcuts.new_group(
        lambda: sdk.BaseOperator(task_id="inner", dag=dag, task_group=group), group_id="g", dag=dag
    )
    after = sdk.BaseOperator(task_id="after", dag=dag)
    group >> after
    assert after.upstream_task_ids == {"g.inner"}


def the_parsing_context_names_the_running_task():
    from airflow_dbtlite.provider.compat import shortcuts

    running = {"_AIRFLOW_PARSING_CONTEXT_DAG_ID": "d", "_AIRFLOW_PARSING_CONTEXT_TASK_ID": "t"}
    with patch.dict(os.environ, running | {"AIRFLOW__SCHEDULER__SCHEDULE_AFTER_TASK_EXECUTION": "False"}):
        assert (shortcuts.only_dag(), shortcuts.only_task("d"), shortcuts.only_task("other")) == (
            "d",
            "t",
            None,
        )
    assert shortcuts.only_dag() is None


def a_dags_folder_follows_its_file():
    from airflow_dbtlite.provider.compat import internals

    dag = _dag()
    internals.set_dag_file(dag, "/srv/dags/shop.py")
    assert dag.folder == "/srv/dags"


def params_can_be_read_without_validation():
    from airflow_dbtlite.provider.compat import internals, sdk

    dag = _dag(params={"set": 1, "unset": sdk.Param(type="integer"), "none": sdk.Param(None, type=["null"])})
    found = internals.unvalidated_params(dag)
    assert (found["set"], found["none"], found.get("unset")) == (1, None, None)


def a_failed_deferral_is_resumed_under_a_known_name():
    import pytest

    from airflow_dbtlite.provider.compat import internals, sdk

    assert internals.is_failed_deferral("__fail__")
    with pytest.raises(BaseException, match="the trigger died"):
        sdk.BaseOperator(task_id="t").resume_execution("__fail__", {"error": "the trigger died"}, {})


def an_import_by_hand_is_not_the_dag_processors():
    from airflow_dbtlite.provider.compat import internals

    assert not internals.is_dag_processor()


def the_secrets_masker_is_where_it_is_looked_for():
    from airflow_dbtlite.provider.compat import sdk

    assert sdk.redact("text", "password") == "***"
    assert sdk.redact("text", "region") == "text"


CONTRACTS = [
    value
    for name, value in list(globals().items())
    if getattr(value, "__module__", 0) == __name__ and name[0] != "_"
]


def serialized(dag_id, environment):
    """Return a DAG as the scheduler stores it."""
    from airflow.serialization import serialized_objects

    from tests.support.airflow_worker import bag_with

    codec = getattr(serialized_objects, "DagSerialization", None) or serialized_objects.SerializedDAG
    with bag_with(environment) as bag:
        assert not bag.import_errors, bag.import_errors
        return json.loads(json.dumps(codec.to_dict(bag.dags[dag_id]), default=str))
