"""Deciding whether one node can be left alone, and recording its build if it cannot."""

from __future__ import annotations

import logging
import time
from datetime import UTC, datetime
from functools import partial

from msgspec.structs import replace

from airflow_dbtlite.errors import WarehouseError
from airflow_dbtlite.execution.attempts import Work
from airflow_dbtlite.execution.results import FIRST_PASS_KEY, REASON_KEY, SAVED_KEY, Result
from airflow_dbtlite.execution.reuse.builds import Build, Builds
from airflow_dbtlite.execution.reuse.code import static_code, values_of
from airflow_dbtlite.execution.reuse.doubts import Doubts
from airflow_dbtlite.execution.reuse.increments import is_caught_up
from airflow_dbtlite.execution.reuse.policy import policy_of
from airflow_dbtlite.execution.reuse.relations import NodeRelations
from airflow_dbtlite.execution.reuse.versions import Version, Versions, of_unknown_rows
from airflow_dbtlite.manifest.cache import digest
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.templating.lookup import BUILT_IN
from airflow_dbtlite.templating.watch import Watch, watching
from airflow_dbtlite.warehouses.versions import Described

log = logging.getLogger(__name__)
# Any other may lock readers out, change a setting that the checks depend on, or start another transaction.
_PLAIN_HOOKS = frozenset({"grant", "revoke", "comment", "analyze", "create", "insert", "update", "delete"})


class Check:
    """One node under `reuse`. It is made once the node is compiled, and holds its lock."""

    def __init__(self, builds: Builds, context: RunContext, node: Node, watch: Watch) -> None:
        assert context.session is not None
        watch.is_compiling = False
        self._builds, self._context, self._node, self._watch = builds, context, node, watch
        self._session, self._support = context.session, context.session.version_support()
        self._versions, self._policy = builds.versions, policy_of(node)
        self._last = builds.last.get(node.unique_id)
        self._is_test = node.resource_type == "test"
        self._sql = str(context.model.get("compiled_code") or "")
        waits = bool(self._policy.least_age or self._policy.needs_all)
        code = static_code(context, node, builds.prints, with_ancestors=waits)
        self._code = digest(code, builds.settings)[:16]
        own = self._relations = NodeRelations(context, node, self._support, self._versions)
        built = (builds.last.get(key) for key in sorted(own.parents))
        self._above = digest([build and build.origin for build in built])[:16]
        self._doubts = Doubts(context, self._support, self._versions, own.names.values(), own.own_name)
        self._committed: tuple[Build, Versions] | None = None  # the record in the build's transaction

    def run(self, work: Work) -> Result:
        """Return the node's result, from `work` unless that would change nothing."""
        own_name = self._relations.own_name
        with watching(None):
            if isinstance(reason := self.reason(), Result):
                return reason
            doubt = self._doubt_before()
            inputs = self._relations.inputs(self._versions) if self._is_test or not doubt else {}
            known = self._versions.describe(self._support, own_name) if own_name else None
        started, self._watch.data = time.monotonic(), digest(inputs)
        if not doubt and not self._input_doubt(inputs):
            self._context.on_built["reuse"] = partial(self._record_with_build, known, inputs, started)
        try:
            result = work(self._context, self._node)
        except BaseException:
            self._versions.forget()
            raise
        wrote_elsewhere = self._watch.hook_statements or self._watch.builder or (doubt and not self._is_test)
        if wrote_elsewhere or own_name:
            self._versions.forget(None if wrote_elsewhere else known.name if known else str(own_name))
        with watching(None):
            facts = self._record(result, doubt, inputs, started)
        message = (
            result.message if self._is_test or result.failed else f"{result.message}, built since {reason}"
        )
        return replace(
            result, message=message, adapter_response=result.adapter_response | {REASON_KEY: reason} | facts
        )

    def has_inputs_of_build(self, model: Node) -> bool:
        """Tell whether a test that ran within a model's build has read the rows that are there now."""
        # Its own come first: versions are remembered, and a later change must not be recorded as tested.
        self._relations.inputs(self._versions)
        now = NodeRelations(self._context, model, self._support, self._versions).inputs(self._versions)
        build = self._builds.last.get(model.unique_id)
        return build is not None and build.inputs == now

    def reason(self) -> str | Result:
        """Return why the node must be built, or else its result."""
        if found := self._barred() or self._code_change():
            return found
        if not self._policy.is_trusted and (found := self._doubts.of_template(self._watch)):
            return found  # it may not have done so for the last build
        assert self._last is not None
        last, now = self._last, self._relations.inputs(self._versions)
        if found := self._own_change(last) or self._input_doubt(now):
            return found
        if now.keys() != last.inputs.keys():
            return "it has other inputs"
        changed = [key for key in now if now[key] != last.inputs[key]]
        if reshaped := [key for key in changed if now[key].shape != last.inputs[key].shape]:
            return f"the definition of {reshaped[0]} has changed"
        is_same_sql = digest(self._sql)[:16] == last.sql
        if (
            changed
            and self._above == last.above
            and (is_same_sql or self._node.materialized == "incremental")
        ):
            if time.time() - last.at < self._policy.least_age:
                return self._reused(last, "within its tolerance for new data, and was built at")
            if self._policy.needs_all and len(changed) < len(now):
                return self._reused(last, "waiting for new data in every input, and was built at")
        if changed:
            return f"{changed[0]} has changed"
        if (last.reads_itself or not is_same_sql) and (found := self._backlog(last, is_same_sql)):
            return found
        return self._reused(last, "unchanged since")

    def _barred(self) -> str | None:
        invocation, last = self._context.invocation, self._last
        if found := self._never():
            return found
        if invocation.full_refresh and not self._is_test:
            return "the run is a full refresh"
        if last is None:
            return "no build of it is recorded"
        return "this run asks for it again" if last.invocation == invocation.id else None

    def _never(self) -> str | None:
        """Return the doubt that no config overrules."""
        if self._context.invocation.empty or self._context.invocation.sample:
            return "the run takes only some rows"
        if self._node.materialized in self._support.unchecked_materializations:
            return "its rows are kept outside the warehouse"
        if self._node.is_microbatch:
            return "its batches depend on the run's dates"
        return "its config says `reuse: false`" if self._policy.is_off else None

    def _code_change(self) -> str | None:
        assert self._last is not None
        if self._code != self._last.code:
            return "its code or config has changed"
        if self._relations.own_name and self._last.end_grants != self._builds.grants:
            return "an on-run-end hook that grants has changed, or a var that it names"
        if values_of(self._context, self._last.used) != self._last.values:
            return "a macro, var or setting that it uses has changed"
        if self._last.doubt:
            return self._last.doubt
        if digest(self._sql)[:16] != self._last.sql and self._node.materialized != "incremental":
            return "its compiled SQL has changed"
        return None

    def _own_change(self, last: Build) -> str | None:
        if not self._relations.own_name:
            return None
        own, traits = self._relations.own(self._versions)
        if own is None:
            return "its relation is missing"
        # Others may add to it, as an on-run-end hook's grants do, unless it says who may read it.
        added = {line for line in set(traits) - set(last.traits) if line.startswith("g")}
        is_changed = own != last.own or set(last.traits) - set(traits) or (added and last.revokes)
        return own.doubt or ("something else has changed its relation" if is_changed else None)

    def _backlog(self, last: Build, is_same_sql: bool) -> str | None:
        if doubt := self._doubt_before():
            return doubt
        if not is_caught_up(self._context, self._node):
            return "its query may have rows to add" if is_same_sql else "its compiled SQL has changed"
        used = sorted({*last.used, *self._watch.inputs})
        values, sql = values_of(self._context, used), digest(self._sql)[:16]
        self._session.rollback()
        caught_up = replace(last, sql=sql, used=used, values=values, reads_itself=False)
        self._builds.save(self._session, self._node.unique_id, caught_up)
        return None

    def _reused(self, last: Build, why: str) -> Result:
        message = f"{why} {datetime.fromtimestamp(last.at, UTC):%Y-%m-%d %H:%M:%S} UTC"
        facts = {SAVED_KEY: last.seconds}
        failures = 0 if self._is_test else None
        key = self._node.unique_id
        return Result(
            unique_id=key, status="reused", message=message, adapter_response=facts, failures=failures
        )

    def _doubt_before(self) -> str | None:
        found = self._doubts.of_text(self._node, self._sql, self._watch)
        functions = sorted(self._relations.parents.keys() - self._relations.names)
        found = found or next((f"it calls {key}" for key in functions), None)
        return self._never() or (None if self._policy.is_trusted else found)

    def _input_doubt(self, inputs: dict[str, Version]) -> str | None:
        return next((version.doubt for version in inputs.values() if version.doubt), None)

    def _record_with_build(
        self, before: Described | None, inputs: dict[str, Version], started: float
    ) -> None:
        """Record the build in its transaction, unless readers would then wait for the scans."""
        split, session = self._context.warehouse.dialect.split_statements, self._session
        verbs = {verb for sql in self._watch.hook_statements for verb, _ in split(sql)}
        if not session.in_transaction or not verbs <= _PLAIN_HOOKS or self._node.config.get("sql_header"):
            return
        if not self._support.can_check_before_commit(before) or not self._builds.has_record(session):
            return
        with watching(None), session.undone_if_refused():
            uncommitted = self._versions.fresh()
            build = self._observed(None, inputs, started, uncommitted)
            self._builds.write(self._session, {self._node.unique_id: build})
            self._committed = build, uncommitted

    def _record(
        self, result: Result, doubt: str | None, inputs: dict[str, Version], started: float
    ) -> dict[str, list[str]]:
        """Record a good build. Returns the tables that a test has not passed on before."""
        key, last = self._node.unique_id, self._last
        if result.failed or result.is_withheld:
            return {}
        if self._committed:
            build, seen = self._committed
            self._builds.remember(key, build)
            self._versions.take_rows(seen, self._relations.own_name)
            return {}
        try:
            self._session.rollback()
            doubt = "it warned" if result.status == "warn" else doubt
            build = self._observed(doubt, inputs, started, self._versions)
        except WarehouseError as error:
            log.warning("%s will be built again, since it could not be recorded: %s", key, error)
            return {}
        if not self._is_test:
            self._builds.save(self._session, key, build)
            return {}
        self._builds.save_test(self._session, key, build, self._relations.names)
        new = [key for key, version in inputs.items() if not last or last.inputs.get(key) != version]
        return {FIRST_PASS_KEY: new} if new else {}

    def _observed(
        self, doubt: str | None, inputs: dict[str, Version], started: float, versions: Versions
    ) -> Build:
        """Return the record of the build that has just ended, from the `inputs` as they were before it."""
        context, watch, relations = self._context, self._watch, self._relations
        seconds = time.monotonic() - started
        doubt = doubt or (None if self._policy.is_trusted else self._doubts.of_build(self._node, watch))
        # A row may have come and gone while the build read its table, and left no trace.
        if context.is_resumed or (
            not doubt and not self._is_test and relations.inputs(versions.fresh()) != inputs
        ):
            inputs = of_unknown_rows(inputs)
            self._versions.forget()
        own, traits = relations.own(versions) if relations.own_name and not doubt else (None, [])
        used = sorted(watch.inputs)
        own_keys = [key for key in used if not key.startswith((f"macro:{BUILT_IN}.", "argument:"))]
        return Build(
            invocation=context.invocation.id,
            at=time.time(),
            seconds=round(seconds, 3),
            code=self._code,
            sql=digest(self._sql)[:16],
            used=used,
            values=values_of(context, used),
            inputs=inputs,
            own=own,
            traits=traits,
            revokes=bool(self._node.config.get("grants"))
            or "revoke" in " ".join(watch.hook_statements).lower(),
            end_grants=self._builds.grants if relations.own_name else "",
            above=self._above,
            origin=digest(self._code, self._above, values_of(context, own_keys))[:16],
            reads_itself=not doubt and self._doubts.reads_itself(self._node, self._sql),
            doubt=doubt,
        )
