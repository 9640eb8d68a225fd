"""Running one node, hook or macro. The operator and the command line both come here."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from msgspec.structs import replace

from airflow_dbtlite.errors import CompileError, WarehouseError
from airflow_dbtlite.execution.attempts import Attempts, Work
from airflow_dbtlite.execution.nodes import materializing, microbatch, operations
from airflow_dbtlite.execution.nodes.freshness import check_freshness
from airflow_dbtlite.execution.nodes.setup import SetupStatements
from airflow_dbtlite.execution.nodes.shared_scans import SharedScans
from airflow_dbtlite.execution.nodes.unit_tests import run_unit_test
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.nodes import REFERABLE, Node
from airflow_dbtlite.manifest.store import Manifest
from airflow_dbtlite.templating.context.running import Run, RunContext
from airflow_dbtlite.templating.invocation import Invocation
from airflow_dbtlite.templating.watch import Watch, watching
from airflow_dbtlite.warehouses.base import Warehouse

if TYPE_CHECKING:
    from airflow_dbtlite.execution.packs.progress import Progress
    from airflow_dbtlite.execution.reuse.builds import Builds


class Runner:
    """Runs one node, hook or macro at a time, each in its own session. Safe to share among threads.

    Failures come back as results; only `CancelledError` is raised. `audits` has the tests that each `wap`
    node must pass. They run with it, and `result_ahead` then has their results.
    A pack's `progress` is told of each build's steps: in their transaction, where that can be done.
    """

    def __init__(
        self,
        manifest: Manifest,
        warehouse: Warehouse,
        invocation: Invocation,
        graph_state: Callable[[], dict[str, Any]] = dict,
    ) -> None:
        self.audits: Mapping[str, Sequence[str]] = {}
        self.progress: Progress | None = None
        self._builds: Builds | None = None
        self._scans = SharedScans(manifest, ())
        self._ahead: dict[str, Result] = {}
        self._manifest = manifest
        self._warehouse = warehouse
        self._invocation = invocation
        self._run = Run(manifest, type(warehouse), invocation, state=graph_state)
        self._attempts = Attempts(self._run, warehouse, invocation)
        self._attempt = self._attempts.attempt

    @contextmanager
    def running(self, keys: Collection[str]) -> Iterator[None]:
        """Let the nodes that the block runs share scans and, under `reuse`, the build record."""
        self._scans = SharedScans(self._manifest, keys)
        if not self._invocation.reuse:
            yield
            return
        from airflow_dbtlite.execution.reuse.builds import Builds

        with self.operation() as context:
            self._builds = builds = Builds(context, keys)
        try:
            yield
        finally:
            self._builds = None
            with self._warehouse.session() as session:
                session.set_query_origin(self._invocation.origin_of(None), {})
                builds.close(session)

    def reuse(self, unique_id: str) -> Result | None:
        """Return the node's result if it can be reused as things stand. Nothing is built."""
        from airflow_dbtlite.execution.reuse.check import Check

        builds, node, watch = self._builds, self._manifest.node(unique_id), Watch()
        # Rendering it could do more than read.
        if not builds or not (last := builds.last.get(unique_id)) or last.doubt:
            return None

        def ask(context: RunContext, node: Node) -> Result:
            with watching(None):
                found = Check(builds, context, node, watch).reason()
            return found if isinstance(found, Result) else Result(unique_id=unique_id, status="skipped")

        result = self._attempt(node, ask, watch=watch)
        return result if result.status == "reused" else None

    def reads_itself(self, unique_id: str) -> bool:
        """Tell whether a model's SQL, or a query of its template, now names its own relation."""
        watch = Watch()

        def look(context: RunContext, node: Node) -> Result:
            own = context.relations.to_write(node).include(database=False).render()
            texts = (*watch.compile_statements, context.model["compiled_code"])
            spaced = (
                " ".join(t[0] for t in context.warehouse.dialect.tokens(text)) for text in (own, *texts)
            )
            name, *statements = (f" {text} " for text in spaced)
            return Result(
                unique_id=unique_id, status="success" if any(name in s for s in statements) else "skipped"
            )

        return self._attempt(self._manifest.node(unique_id), look, watch=watch).status == "success"

    def run(self, unique_id: str) -> Result:
        """Build a model, seed, snapshot or function, run a test, or check a source's freshness."""
        node = self._manifest.node(unique_id)
        if node.resource_type == "source":
            return self._attempt(node, check_freshness)
        if node.resource_type == "test":
            return self._unless_reused(node, self._scans.test, materializing.prepare)
        if node.resource_type == "unit_test":
            return self._attempt(node, run_unit_test, compiled=False)
        if node.resource_type == "function":
            return self._attempt(node, materializing.build_function, before=materializing.prepare)
        if node.resource_type in REFERABLE and not node.is_ephemeral:
            return self._build(node)
        return Result(unique_id=unique_id, status="no-op", message="NO-OP", failures=0)

    def result_ahead(self, unique_id: str) -> Result | None:
        """Return the result of a test that has run with its node's build."""
        return self._ahead.pop(unique_id, None)

    def _build(self, node: Node) -> Result:
        build: Work = microbatch.build if node.is_microbatch else materializing.build
        before, audit = materializing.prepare, None
        tests = self.audits.get(node.unique_id, ())
        if node.is_wap and tests and not self._invocation.publishes_anyway:
            from airflow_dbtlite.execution.wap.audit import Audit

            audit = Audit(node, list(map(self._manifest.node, tests)), self._attempt)
            before, build = audit.prepare, partial(audit.build, build)

        result = self._unless_reused(node, partial(self._work, build), partial(self._start, node, before))
        if audit and self._builds and result.status == "success":
            for key, known in audit.results.items():
                # Any other input may have changed since the test read it.
                if set((test := self._manifest.node(key)).parents) <= {node.unique_id, *node.parents}:
                    self._unless_reused(test, partial(_known, known), None, audited=node)
        if audit:  # after any other failure they count as blocked, so that a retry repeats them
            self._ahead.update(audit.results if result.is_withheld or not result.failed else {})
        elif node.is_wap and result.status in ("success", "partial success"):
            note = "published before its tests, as `publish_anyway` asks" if tests else "published untested"
            result = result.with_wap("forced" if tests else "untested", note)
        return result

    def _start(self, node: Node, prepare: Callable[[RunContext], None], context: RunContext) -> None:
        if self.progress:
            self.progress.note_start(context, node)
        prepare(context)

    def _work(self, build: Work, context: RunContext, node: Node) -> Result:
        if self.progress:
            context.on_progress = partial(self.progress.note_write, context, node)
            context.on_built["pack"] = partial(self.progress.note_build, context, node)
        result = build(context, node)
        if node.pointer and result.status == "success":
            materializing.point_to_latest(context, node)
        if context.session and result.status == "success" and (note := context.on_built.get("pack")):
            context.session.rollback()
            note()
        return result

    def _unless_reused(
        self, node: Node, work: Work, before: Callable[[RunContext], None] | None, audited: Node | None = None
    ) -> Result:
        if (builds := self._builds) is None:
            return self._attempt(node, work, before=before, compiled=not node.is_microbatch)
        from airflow_dbtlite.execution.reuse.check import Check

        def checked(context: RunContext, node: Node) -> Result:
            with watching(None):
                check = Check(builds, context, node, watch)
                if audited and not check.has_inputs_of_build(audited):
                    return work(context, node)
            return check.run(work)

        watch = Watch()
        return self._attempt(node, checked, before=before, compiled=not node.is_microbatch, watch=watch)

    def compile(self, node: Node, then: Work | None = None) -> Result:
        """Render a node, which need not be the manifest's. `then` may go on to query it."""
        return self._attempt(node, then or (lambda *_: Result(unique_id=node.unique_id, status="success")))

    def clone(self, unique_id: str) -> Result:
        node = self._manifest.node(unique_id)
        return self._attempt(node, materializing.clone, before=materializing.prepare, compiled=False)

    @contextmanager
    def operation(self) -> Iterator[RunContext]:
        """Give the block a context with no node, in a session of its own."""
        with self._attempts.without_node() as context:
            yield context

    def run_hooks(
        self,
        which: Literal["on-run-start", "on-run-end"],
        results: Sequence[Result] = (),
        gates: Sequence[Result] = (),
    ) -> list[Result]:
        """Run the project's hooks in order. Those after one that fails are skipped."""
        hooks = [node for node in self._manifest.of_type("operation") if which in node.tags]
        names = operations.end_of_run_members(self._run, results, gates) if which == "on-run-end" else {}
        done: list[Result] = []
        for node in hooks:
            if done and done[-1].status != "success":
                done.append(Result(unique_id=node.unique_id, status="skipped", failures=1))
            elif which == "on-run-end":
                done.append(self._attempt(node, operations.run_hook, names))
            else:
                setup = SetupStatements(node)
                result = self._attempt(
                    node, operations.run_hook, before=partial(self._before_start_hook, setup, not done)
                )
                done.append(replace(result, setup=setup.digest))
        return done

    def repeat_setup(self, starts: Sequence[Result]) -> None:
        """Repeat what the on-run-start hooks did to an embedded database, and is lost when it closes."""
        last = max((n for n, first in enumerate(starts) if first.setup and not first.failed), default=-1)
        if last < 0:
            return
        # The hooks before that one may leave it something in `graph`, which nothing else sees here.
        apart = Runner(self._manifest, self._warehouse, self._invocation)
        for first in starts[: last + 1]:
            setup = SetupStatements(node := self._manifest.node(first.unique_id))
            result = apart._attempt(node, operations.run_hook, before=setup.repeat_in)
            if result.failed:
                kind = WarehouseError if result.retryable else CompileError
                raise kind(f"The setup of {node.name} could not be repeated: {result.message}")
            if setup.digest != first.setup:
                raise CompileError(
                    f"Each task repeats the setup of {node.name}, such as `attach` or `set`, and it now "
                    "renders otherwise than in run_start. Give it a hook of its own, with no condition."
                )

    def run_operation(self, macro: str, args: Mapping[str, Any]) -> Result:
        found = operations.find_operation(self._run, macro)
        package = found.package_name if found.package_name in self._manifest.settings.package_roots else None
        return self._attempts.operate(found.unique_id, package, lambda context: context.bind(found)(**args))

    def run_sql(self, text: str) -> Result:
        def work(context: RunContext) -> None:
            context.adapter.execute(context.render(text, "--sql"))
            context.adapter.commit()

        return self._attempts.operate(
            f"sql_operation.{self._manifest.settings.name}.inline_query", None, work
        )

    def _before_start_hook(self, setup: SetupStatements, is_first: bool, context: RunContext) -> None:
        if is_first:
            self._create_schemas(context)
        setup.watch(context)

    def _create_schemas(self, context: RunContext) -> None:
        """Create the schemas that the run builds in. As in dbt, on-run-start hooks may count on them."""
        selected = map(self._manifest.node, self._invocation.selected())
        builds = {
            (node.database, node.schema): node
            for node in selected
            if node.relation_name and not node.source_name
        }
        for node in builds.values():
            context.adapter.ensure_schema(self._run.engine.relation_of(node))


def _known(result: Result, *_: object) -> Result:
    return result
