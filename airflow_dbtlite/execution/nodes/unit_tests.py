"""Running a unit test: the model's SQL reads fixtures in place of its parents."""

from __future__ import annotations

from collections import ChainMap, Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.execution.compiling import render_node
from airflow_dbtlite.execution.ctes import with_ctes
from airflow_dbtlite.execution.results import Result
from airflow_dbtlite.manifest.nodes import Macro, Node
from airflow_dbtlite.templating.context.running import RunContext
from airflow_dbtlite.templating.context.values import REQUIRED
from airflow_dbtlite.templating.lookup import BUILT_IN
from airflow_dbtlite.warehouses.relation import Relation

MOST_ROWS_SHOWN = 20


class _InputContext(RunContext):
    """Evaluates an `input` to the node that it names."""

    found: Node | None = None

    def relation_to_read(self, parent: Node) -> Relation:
        self.found = parent
        return self.engine.relation_of(parent)


class _TestedContext(RunContext):
    """The tested model's context, with the unit test's overrides."""

    def __init__(self, outer: RunContext, test: Node, model: Node, given: Mapping[str, Relation]) -> None:
        # The model's own kind would make is_incremental() look at the real table.
        super().__init__(
            outer.run, replace(model, config=model.config | {"materialized": "unit"}), outer.session
        )
        overrides = test.details["overrides"] or {}
        self._given = given
        self._macros: Mapping[str, Any] = overrides.get("macros", {})
        self._env_vars: Mapping[str, Any] = overrides.get("env_vars", {})
        self.vars = ChainMap(overrides.get("vars", {}), dict(self.vars))
        self.values |= {
            name: v for name, v in self._macros.items() if "." not in name and not self.macro(name)
        }
        if model.unique_id in given:
            self.values["this"] = given[model.unique_id]

    def bind(self, macro: Macro) -> Callable[..., Any]:
        index = self.engine.macros
        by_bare_name = next(index.defined(index.plain_order(macro.name, self.package)), None)
        names = [f"{macro.package_name}.{macro.name}"]
        if macro.package_name == BUILT_IN or by_bare_name == (macro.package_name, macro.name):
            names += [macro.name, f"{BUILT_IN}.{macro.name}"]
        for name in names:
            if name in self._macros:
                return lambda *_, _value=self._macros[name], **__: _value
        return super().bind(macro)

    def env_var(self, var: str, default: Any = REQUIRED) -> Any:
        return self._env_vars[var] if var in self._env_vars else super().env_var(var, default)

    def relation_to_read(self, parent: Node) -> Relation:
        if parent.unique_id not in self._given:
            call = (
                f"source('{parent.source_name}', '{parent.name}')"
                if parent.source_name
                else f"ref('{parent.name}')"
            )
            raise CompileError(
                f"The unit test gives no rows for {call}. Add it under `given`; `rows: []` will do."
            )
        return self._given[parent.unique_id]


def run_unit_test(context: RunContext, test: Node) -> Result:
    for problem in test.problems:
        raise CompileError(problem.message)
    model = context.run.manifest.node(test.parents[0])
    given: dict[str, Relation] = {}
    ctes: dict[str, str] = {}
    for fixture in test.details["given"]:
        parent = _input(context, test, model, fixture["input"])
        name = parent.alias or parent.name
        cte = context.cte_named(name)
        if str(cte) in ctes:
            cte = context.cte_named(f"{len(ctes)}_{name}")
        given[parent.unique_id], ctes[str(cte)] = cte, _fixture_sql(context, parent, fixture)
    sql = with_ctes(
        render_node(_TestedContext(context, test, model, given), model), ctes, context.warehouse.dialect
    )

    expected = test.details["expect"]
    context.values |= {"sql": sql, "compiled_code": sql, "this": context.engine.relation_of(model)}
    is_sql = expected["format"] == "sql"
    context.config |= {
        "materialized": "unit",
        "expected_rows": [] if is_sql else expected["rows"],
        "expected_sql": expected["rows"] if is_sql else None,
    }
    context.bind(context.engine.macros.materialization("unit"))()
    main = context.statements.outcome("main")
    if main is None:
        raise CompileError("The materialization 'unit' must run a statement named 'main'.")
    difference = _difference(main.column_names[:-1], main.rows)
    return Result(
        unique_id=test.unique_id,
        status="fail" if difference else "pass",
        message=difference,
        failures=int(bool(difference)),
        adapter_response=main.response.to_dict(),
        compiled_code=sql,
    )


def _input(context: RunContext, test: Node, model: Node, written: str) -> Node:
    if written.strip() == "this":
        return model
    finder = _InputContext(context.run, None, context.session, test.package_name)
    finder.render(f"{{{{ {written} }}}}", context.settings.file_of(test), test.line)
    if finder.found is None:
        raise CompileError(f"The input `{written}` must be a ref(), a source() or `this`.")
    return finder.found


def _fixture_sql(context: RunContext, parent: Node, fixture: Mapping[str, Any]) -> str:
    if fixture["format"] == "sql":
        return str(fixture["rows"])
    if parent.is_ephemeral:
        raise CompileError(
            f"'{parent.name}' is ephemeral, so its columns are unknown. Give it `format: sql`."
        )
    context.values["this"] = context.relations.whole(parent)
    return str(context.call("get_fixture_sql", fixture["rows"], None))


def _difference(columns: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> str | None:
    """Compare the sides as bags of rows. The last cell of each says which side it is on."""
    sides: dict[str, Counter[tuple[Any, ...]]] = {"actual": Counter(), "expected": Counter()}
    for *cells, side in rows:
        sides[side][tuple(map(_comparable, cells))] += 1
    lines = []
    for label, extra in (
        ("missing", sides["expected"] - sides["actual"]),
        ("unexpected", sides["actual"] - sides["expected"]),
    ):
        shown = [
            ", ".join(f"{c}={'null' if v is None else v}" for c, v in zip(columns, row, strict=True))
            for row in extra.elements()
        ]
        lines += [f"  {label}: {row}" for row in shown[:MOST_ROWS_SHOWN]]
        if len(shown) > MOST_ROWS_SHOWN:
            lines.append(f"  and {len(shown) - MOST_ROWS_SHOWN} more {label}")
    return "\n".join(["The model's rows differ from those expected.", *lines]) if lines else None


def _comparable(value: Any) -> Any:
    if isinstance(value, dict):
        return str({key: _comparable(value[key]) for key in sorted(value, key=str)})
    if isinstance(value, list):
        return tuple(map(_comparable, value))
    return "NaN" if value != value else bytes(value) if isinstance(value, memoryview) else value
