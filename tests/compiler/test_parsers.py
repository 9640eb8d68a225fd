"""Seeded property tests of the parsers that we wrote."""

from contextlib import suppress

import duckdb
import jinja2
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.execution.ctes import with_ctes
from airflow_dbtlite.manifest.selection.syntax import Criterion, parse_arguments, parse_selector
from airflow_dbtlite.templating.jinja import sandbox
from airflow_dbtlite.templating.jinja.blocks import find_blocks
from airflow_dbtlite.templating.jinja.definitions import KINDS, compiled, declared
from airflow_dbtlite.warehouses.postgres.dialect import DIALECT as POSTGRES
from airflow_dbtlite.warehouses.snowflake import statements
from airflow_dbtlite.warehouses.snowflake.dialect import DIALECT as SNOWFLAKE
from tests.support.seeded import mix, noise, seeded

AWKWARD = mix(";", "'", '"', "\\", "$$", "$a$", "--", "//", "/*", "*/", "\n", "with ", "é", "%s")


# Selectors


@seeded
@given(
    method=st.sampled_from(["fqn", "tag", "path", "config.meta.a"]),
    value=st.from_regex(r"[a-zé*][\w./*-]{0,5}", fullmatch=True),
    up=st.none() | st.integers(0, 99),
    down=st.none() | st.integers(0, 99),
)
def test_a_criterion_reads_back_as_it_was_written(method, value, up, down):
    text = f"{'' if up is None else f'{up}+'}{method}:{value}{'' if down is None else f'+{down}'}"
    (term,) = parse_arguments([f" {text} "], [], "eager").parts[0].parts
    assert term.parts == [Criterion(method, value, "eager", up is not None, up, down is not None, down)]


def test_any_selection_chooses_nodes_or_is_refused(duckdb_project):
    from airflow_dbtlite.compiler.load import load_manifest
    from airflow_dbtlite.manifest.graph import Graph
    from airflow_dbtlite.manifest.selection.criteria import Selection
    from airflow_dbtlite.manifest.selection.selector import select
    from airflow_dbtlite.manifest.target import TargetProfile

    duckdb_project.write({"models/a.sql": "select 1", "models/x/b.sql": "{{ ref('a') }}"})
    manifest = load_manifest(
        duckdb_project.dir, TargetProfile(type="duckdb", name="dev", database="d", schema="s")
    )
    methods = (
        "tag:",
        "path:",
        "file:",
        "source:",
        "config.",
        "version:",
        "test_type:",
        "exposure:",
        "package:",
    )

    @seeded
    @example("path:/**")
    @given(noise(*methods, *"+@*,:. /[]ab1\0", "..", "**", "9" * 5000, "models"))
    def check(text):
        with suppress(CompileError):
            assert select(manifest, Graph(manifest.nodes), Selection((text,))).nodes <= set(manifest.nodes)

    check()


WORDS = st.sampled_from(
    "union intersection exclude method value tag selector parents children_depth indirect_selection a".split()  # noqa: SIM905
)
YAML_VALUES = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers(-1, 2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS | st.integers(0, 1), inner, max_size=3),
    max_leaves=8,
)


@seeded
@given(YAML_VALUES)
def test_any_selector_definition_is_read_or_refused_with_its_file(definition):
    try:
        parse_selector("a", {"a": {"definition": definition}}, "eager", {}, lambda warning: None)
    except CompileError as error:
        assert error.path == "selectors.yml"


# The CTE splice

GAP = mix(" ", "\n", "\r\n", "-- with ' /*\n", "-- a\r", "/* with -- */", "/* /* with */ ' */", most=3).map(
    " {}".format
)


@seeded
@given(
    gaps=st.lists(GAP, min_size=3, max_size=3),
    head=st.sampled_from(["", "with", "WITH", "With{}Recursive"]),
    name=st.sampled_from(["own", "recursive_own", "with_own", '"recursive"', "recursive$1"]),
    bracketed=st.booleans(),
    ending=st.sampled_from(["", " -- the end", "\n"]),
)
def test_a_query_with_ctes_spliced_in_gives_their_rows(gaps, head, name, bracketed, ending):
    query = "select x from second"
    if head:
        query = f"{head.format(gaps[1])}{gaps[2]}{name} as ({query}) select x from {name}"
    query = gaps[0] + (f"({query})" if bracketed else query)
    ctes = {"first_": f"select 7 as x{ending}", "second": "with inner_ as (from first_) from inner_"}
    assert duckdb.sql(with_ctes(query, ctes, POSTGRES)).fetchall() == [(7,)]


@seeded
@given(
    noise("with", "recursive", " ", "\n", "--", "//", "/*", "*/", "(", "'"),
    st.sampled_from([POSTGRES, SNOWFLAKE]),
)
def test_splicing_only_adds_to_any_text(text, dialect):
    spliced = with_ctes(text, {"\1": "\2"}, dialect)
    clause = "\1 as (\n\2\n)"
    rest = spliced.replace(f"with {clause} ", "", 1)
    assert f"(\n{text}\n)" in rest or text in (rest, spliced.replace(f" {clause},", "", 1))


# Statements


def comment_of(text):
    return "/* " + text.replace("*", "") + " */"


def scripts(*forms):
    piece = st.tuples(st.sampled_from([*forms, comment_of, POSTGRES.quote_name]), AWKWARD).map(
        lambda pair: pair[0](pair[1])
    )
    return st.lists(
        st.lists(piece, max_size=3).map(lambda pieces: " ".join(["select", *pieces, "x"])), max_size=4
    )


def line_comment(text):
    return "--" + text.replace("\n", "") + "\n"


@seeded
@given(
    scripts(
        POSTGRES.quote_text,
        line_comment,
        lambda text: "E" + SNOWFLAKE.quote_text(text),
        lambda text: f"$body${text}$body$",
        lambda text: f"/* {comment_of(text)} ; */",
    ),
    mix(";", " ; ", ";/* ; */;", most=2),
)
def test_postgres_statements_come_apart_where_they_were_joined(written, more):
    found = POSTGRES.split_statements(f";{more}".join(written) + more)
    assert [(word, text.strip()) for word, text in found] == [("select", text) for text in written]


@seeded
@given(
    scripts(
        SNOWFLAKE.quote_text,
        line_comment,
        lambda text: "//" + line_comment(text),
        lambda text: f"$${text.replace('$', '')}$$",
    ),
    mix(";", " ; ", ";/* ; */;", most=2),
)
def test_snowflake_statements_come_apart_where_they_were_joined(written, more):
    assert [
        part.strip() for _, part in SNOWFLAKE.split_statements(f";{more}".join(written) + more)
    ] == written


@seeded
@given(
    noise(
        ";",
        "'",
        '"',
        "\\",
        "$$",
        "--",
        "/*",
        "*/",
        "\n",
        "create ",
        "temp ",
        "alter session ",
        "query_tag",
        ".",
    )
)
def test_splitting_any_text_gives_its_own_parts_in_order(text):
    for parts in (
        [part for _, part in POSTGRES.split_statements(text)],
        [part.strip() for _, part in SNOWFLAKE.split_statements(text)],
    ):
        position = 0
        for part in parts:
            position = text.index(part, position) + len(part)
    for part in parts:
        statements.SessionState().after(statements.head(part))


@seeded
@given(AWKWARD)
def test_quoted_text_and_names_read_back_unchanged(text):
    rows = duckdb.sql(f"select {POSTGRES.quote_text(text)} as {POSTGRES.quote_name('n' + text)}")
    assert (rows.columns, rows.fetchall()) == (["n" + text], [(text,)])


# Jinja's tags

BODY = mix(
    *(
        "a",
        " ",
        "\n",
        "'",
        '"',
        "%}",
        "}}",
        "{{ '{% endmacro %}' }}",
        '{{ "}}\\"" }}',
        "{{ {'a': {'b': 1}}.a.b }}",
    ),
    *("{# {% endmacro %} ' #}", "{% raw %}{% endmacro %} {{ '{% endraw %}", "{% set x = '%}' %}"),
    *("{%- if true -%} b {%- endif %}", "{%+ raw -%} {# {%- endraw %}", "{{ {'a': {'b': \"'\"}} | length }}"),
    most=5,
)
DASH = st.sampled_from(["", "-", "+"])


@seeded
@given(st.lists(st.tuples(mix("\n", "it's ", "{# {% macro no() %} #}"), BODY, DASH, DASH), max_size=3))
def test_each_macro_of_a_file_renders_as_jinja_renders_it(macros):
    text = "".join(
        f"{above}{{% macro m{n}() {start}%}}{body}{{%{end} endmacro %}}"
        for n, (above, body, start, end) in enumerate(macros)
    )
    whole = jinja2.Environment().from_string(text).module
    found = [compiled(declared("shop", "m.sql", block)) for block in find_blocks(text, KINDS, "m.sql")]
    assert [macro.name for macro in found] == [f"m{n}" for n in range(len(macros))]
    for macro in found:
        (function,) = (
            value
            for value in vars(sandbox.Templates(parsing=False).of_code(macro.code).module).values()
            if callable(value)
        )
        assert function() == getattr(whole, macro.name)()
        assert macro.line == text[: text.index(f"{{% macro {macro.name}")].count("\n") + 1


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
@seeded
@given(
    noise(
        *(
            "{% macro m(",
            "{% test t(",
            "{% materialization v",
            ", default",
            ", adapter=",
            ") %}",
            " %}",
            "'",
            "x",
            "1",
        ),
        *(
            "{% endmacro %}",
            "{% endtest %}",
            "{% endmaterialization %}",
            "{{",
            "}}",
            "{#",
            "#}",
            "{% raw %}",
            "\n",
        ),
    )
)
def test_any_macro_file_is_read_or_refused_with_a_line(text):
    try:
        for block in find_blocks(text, KINDS, "m.sql"):
            assert block.source in text
            with suppress(jinja2.TemplateSyntaxError):
                assert compiled(declared("shop", "m.sql", block)).code
    except CompileError as error:
        assert 1 <= error.line <= text.count("\n") + 1
