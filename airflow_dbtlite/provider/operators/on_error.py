"""The task between a model with `on_error: continue` and its children."""

from __future__ import annotations

from airflow_dbtlite.provider.compat import sdk, versions
from airflow_dbtlite.provider.operators.alerts import silence
from airflow_dbtlite.provider.operators.base import ProjectOperator
from airflow_dbtlite.provider.run.outcomes import pull_results, push_results


class OnErrorOperator(ProjectOperator):
    """Succeed if the model's task did, or if nothing in it failed but the model itself."""

    def execute(self, context: sdk.Context) -> None:
        if not self._take_version(context):
            return
        project = self._project
        assert project.options is not None
        prefix, tasks = project.options.prefix, project.plan.tasks
        (parent,) = tasks[self.task_id.removeprefix(prefix)].upstream
        state = versions.task_states(context).get(prefix + parent)
        if state == "success":
            push_results(context, [])
            return
        if not self._repeats_alerts:
            silence(self)
        if state != "failed":
            raise sdk.AirflowFailException(f"{prefix}{parent} was blocked, and so are its children.")
        results = pull_results(context, [prefix + parent]).get(prefix + parent)
        # A task that died without results may have died in a test.
        failed = [result.unique_id for result in results if result.failed] if results else tasks[parent].nodes
        blocking = [key for key in failed if not project.manifest.node(key).continues_on_error]
        blocking += [result.unique_id for result in results or () if result.has_failed_parent]
        if blocking:
            raise sdk.AirflowFailException(f"{blocking[0]} did not pass, which blocks the model's children.")
        push_results(context, [])  # by which it is known to have passed, should it leave the DAG
        self.log.warning("%s%s failed. Its children run, as `on_error: continue` asks.", prefix, parent)
