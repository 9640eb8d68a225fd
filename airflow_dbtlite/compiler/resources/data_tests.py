"""The generic tests that property files declare, under the names and ids that dbt gives them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec.structs import replace

from airflow_dbtlite.compiler.builder import Builder, Draft, Target
from airflow_dbtlite.compiler.properties import Item, Properties, tags_of
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.manifest.nodes import GenericTest, Macro, Node, Ref
from airflow_dbtlite.project.files import line_of
from airflow_dbtlite.project.yaml.entries import Entry, plain
from airflow_dbtlite.templating.context.generic_tests import (
    call_test,
    find_test_macro,
    is_literal,
    render_arguments,
)
from airflow_dbtlite.templating.context.parsing import ParseContext
from airflow_dbtlite.templating.lookup import BUILT_IN

CONFIG_KEYS = (
    *("severity", "tags", "enabled", "where", "limit", "warn_if", "error_if", "fail_calc"),
    *("store_failures", "store_failures_as", "meta", "database", "schema", "alias", "sql_header"),
)
PLAIN_TESTS = ("macro.dbt.test_unique", "macro.dbt.test_not_null")
LONGEST_ALIAS = 63
_TEST_NAME = re.compile(r"(?:(\w+)\.)?(\w+)")
_NOT_IN_NAME = re.compile(r"[^0-9a-zA-Z_]+")


@dataclass(frozen=True, kw_only=True)
class Tested:
    """A model, seed, snapshot or source table, with the tests that its entry lists."""

    item: Item
    name: str  # as it appears in a test's name
    call: str  # the ref() or source() that reaches it
    file_key_name: str
    target: Target
    tests: Sequence[tuple[str, Entry]]
    columns: Sequence[Entry]
    tags: Sequence[str] = ()
    quote_columns: bool = False


def tests_of(owner: Entry) -> list[tuple[str, Entry]]:
    """Return each test's name and settings, from any of the three ways to write one."""
    if owner.get("tests") and owner.get("data_tests"):
        raise owner.error("Use `data_tests` or `tests` here, not both.", "tests")
    key = "tests" if owner.get("tests") else "data_tests"
    found = []
    for test in owner.items(key):
        entry = Entry(
            {test: {}} if isinstance(test, str) else test, owner.path, line_of(test) or owner.line_at(key)
        )
        if isinstance(entry.data, dict) and "test_name" in entry:
            rest = {name: value for name, value in entry.data.items() if name != "test_name"}
            found.append((entry.text("test_name"), Entry(rest, entry.path, entry.line)))
        elif isinstance(entry.data, dict) and len(entry.data) == 1:
            (name,) = entry.data
            found.append((str(name), entry.child(name)))
        else:
            raise entry.error("A test is a name, or one name with its settings indented further below it.")
    return found


def generic_tests(builder: Builder, properties: Properties, tested: Tested) -> Iterator[Draft]:
    for column in tested.columns:
        quoted = column.get("quote", tested.quote_columns)
        name = builder.engine.warehouse.relation.create().quoted(column.name) if quoted else column.name
        for test, entry in tests_of(column):
            yield _test(builder, properties, tested, test, entry, name, tags_of(column))
    for test, entry in tested.tests:
        yield _test(builder, properties, tested, test, entry, None, [])


def _test(
    builder: Builder,
    properties: Properties,
    tested: Tested,
    written: str,
    entry: Entry,
    column: str | None,
    column_tags: Sequence[str],
) -> Draft:
    package, file = tested.item.package, tested.item.file
    if not (parts := _TEST_NAME.match(written)):
        raise entry.error(f"'{written}' is not a test's name. Write `name` or `package.name`.")
    if parts[0] != written.strip():
        builder.note(entry.error(f"'{written}' is read as the test '{parts[0]}'."))
    arguments, config = _split(builder, entry, column)
    own_name = arguments.pop("name", None)
    described = arguments.pop("description", None)
    namespace, kind = parts.groups()

    prefix = "_".join(filter(None, (namespace, None if isinstance(tested.target, Ref) else "source", kind)))
    name, alias = (str(own_name),) * 2 if own_name else _names(f"{prefix}_{tested.name}", arguments)
    if alias != name:
        config.setdefault("alias", alias)
    arguments["model"] = f"{{{{ get_where_subquery({tested.call}) }}}}"
    signature = _comparable({"namespace": namespace, "name": kind, "kwargs": arguments})
    node = Node(
        unique_id=f"test.{package.name}.{name}.{_md5(name + repr(signature))[-10:]}",
        resource_type="test",
        package_name=package.name,
        name=name,
        # dbt drops the first folder, however many its `model-paths` entry has.
        fqn=(package.name, *file.original_path.split("/")[1:-1], name),
        path=f"{alias}.sql",
        original_file_path=file.original_path,
        line=entry.line,
        tags=(*tested.tags, *column_tags),
        raw_code=f"{{{{ {namespace + '.' if namespace else ''}test_{kind}(**_dbt_generic_test_kwargs) }}}}",
        description=""
        if described is None
        else properties.description(package, Entry({"description": described}, entry.path, entry.line)),
        generic_test=GenericTest(kind, plain(arguments), tested.file_key_name, namespace, column),
    )
    settings = replace(entry, data=config)
    if config:
        settings = settings.rendered(properties.scopes[package.name].evaluate, lambda keys: len(keys) > 1)
        settings = replace(settings, data={key: v for key, v in settings.data.items() if v is not None})
    draft = builder.finish(builder.render(node, partial(_render, tested.target)), above=[settings])
    return replace(draft, declared_on=tested.target)


def _split(builder: Builder, entry: Entry, column: str | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split a test's settings into its arguments and its config."""
    if not entry.data:
        return {} if column is None else {"column_name": column}, {}
    arguments, owner = dict(entry.data), entry
    if column is not None:
        arguments["column_name"] = column
    if (
        builder.settings.flags.get("require_generic_test_arguments_property", True)
        and "arguments" in arguments
    ):
        if not isinstance(nested := arguments.pop("arguments"), dict | None):
            builder.note(entry.error("`arguments` is not a mapping, so it is not used.", "arguments"))
        elif nested:
            arguments |= nested
            owner = entry.child("arguments") if "config" in nested else entry
    if owner is not entry and "config" in entry:
        builder.note(entry.error("The `config` under `arguments` replaces this one.", "config"))
    if "model" in arguments:
        raise entry.error("`model` is given to every test, so it cannot be an argument. Remove it.", "model")
    arguments.pop("config", None)
    config = dict(owner.child("config").data)
    for key in CONFIG_KEYS:
        if (value := arguments.pop(key, None)) is None:
            continue
        if value and key in config:
            raise entry.error(f"`{key}` is set both beside and inside `config`. Keep the one inside.", key)
        if value or "config" not in owner:
            config[key] = value
        else:
            builder.note(entry.error(f"As in dbt, this `{key}` is lost beside `config`. Put it inside.", key))
    return arguments, {key: value for key, value in config.items() if value is not None}


def _names(start: str, arguments: dict[str, Any]) -> tuple[str, str]:
    """Return a test's name, and an alias that fits any warehouse."""
    words: list[Any] = []
    for key in sorted(arguments):
        value = arguments[key]
        words += value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
    name = f"{start}_{'__'.join(_NOT_IN_NAME.sub('_', str(word)) for word in words)}"
    return name, name if len(name) <= LONGEST_ALIAS else f"{start[:30]}_{_md5(name)}"


def _comparable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _comparable(value[key]) for key in sorted(value, key=str)}
    return [_comparable(item) for item in value] if isinstance(value, list) else str(value)


def _md5(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


def _render(target: Target, context: ParseContext, node: Node) -> None:
    test = node.generic_test
    assert test is not None
    try:
        macro = find_test_macro(context, test)
    except CompileError as error:
        # As in dbt, an unknown test stops nothing until it runs.
        context.problems.append((error.message, node.line))
        render_arguments(context, node, test)
        return
    context.called[macro.unique_id] = None
    if macro.unique_id in PLAIN_TESTS and test.kwargs.keys() == {"model", "column_name"}:
        # Most tests are these two, which read nothing but their model. dbt does not render them either.
        context.depend_on(target, None)
    elif relations := _read_by_built_in(target, context, test):
        context.called["macro.dbt.get_where_subquery"] = None
        for relation in relations:
            context.depend_on(relation, None)
    else:
        arguments = render_arguments(context, node, test)
        try:
            call_test(context, node, macro, arguments)
        except CompileError as error:
            # dbt's parser does not reach every macro of a test, and then only that test fails.
            context.problems.append((f"This test cannot be rendered. {error}", node.line))
        if context.configs and (namesake := _hiding_namesake(context, macro)):
            context.configs.clear()
            context.notes.append(
                f"As in dbt, the config() in {macro.unique_id} is lost, as {namesake} has the same name."
            )


def _hiding_namesake(context: ParseContext, macro: Macro) -> str | None:
    """Return the macro that dbt's parser takes for a package's test: it looks the bare name up."""
    found = context.engine.macros.plain(macro.name, context.package)
    is_other = found and found.package_name not in (macro.package_name, BUILT_IN)
    return (
        found.unique_id
        if found and is_other and f"{macro.package_name}.{macro.name}" not in found.macro_sql
        else None
    )


def _read_by_built_in(target: Target, context: ParseContext, test: GenericTest) -> list[Target] | None:
    """Return what the other two built-in tests read, where that is evident without rendering them."""
    given, index = test.kwargs, context.engine.macros
    reached = (
        f"test_{test.name}",
        "get_where_subquery",
        "_quote_escaped_text",
        "_quote_text",
        "ref",
        "source",
    )
    if test.namespace or any(index.is_overridden(name, context.package) for name in reached):
        return None
    if test.name == "accepted_values" and given.keys() - {"quote"} == {"model", "column_name", "values"}:
        values = given["values"]
        is_plain = isinstance(values, list) and all(map(is_literal, (*values, given.get("quote"))))
        return [target] if is_plain else None
    if test.name == "relationships" and given.keys() == {"model", "column_name", "to", "field"}:
        other = context.relation_named(str(given["to"]))
        return [other, target] if other and is_literal(given["field"]) else None
    return None
