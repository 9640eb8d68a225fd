"""The quick parser and the direct run of a syntax tree, against Jinja's own parser and compiler."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import airflow_dbtlite
from airflow_dbtlite.errors import CompileError
from airflow_dbtlite.templating.context.base import BoundMacro
from airflow_dbtlite.templating.jinja import sandbox
from airflow_dbtlite.templating.jinja.blocks import find_blocks
from airflow_dbtlite.templating.jinja.definitions import compiled, declared
from airflow_dbtlite.templating.jinja.direct_macros import DirectMacros
from airflow_dbtlite.templating.jinja.scope import Scope
from airflow_dbtlite.templating.jinja.syntax import tree_of_text
from tests.support.seeded import mix, seeded

JINJA_PARTS = (
    *("{{", "}}", "{%", "%}", "{#", "#}", "-", "+", " ", "\n", "\r\n", "raw", "endraw", "if ", "endif"),
    *("a", "é", "not ", " in ", " or ", "'x\n'", '"\\n"', "'\\x'", "1", "0", "1_0", "1.5", "1e3", ".", "|"),
    *"()[]{},:=~*",
)
TERMS = st.recursive(
    st.sampled_from(["a", "b", "n", "nothing", "1", "2.5", "'x'", "none", "rows", "loop.index", "see()"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                *(
                    f"{{}} {sign}\n {{}}"
                    for sign in ("+", "-", "*", "~", "==", "<", "and", "or", "in", "not in")
                ),
                *("not {}", "-{}", "({})", "[{}, {}]", "({}, {})", "{{'k': {} }}", "{}[{}]", "({}).k"),
                *(
                    "({} if {})",
                    "({} if {} else {})",
                    "see({},\n k={})",
                    "({} | default({}))",
                    "({} is defined)",
                ),
                "({} | map('string') | join({}))",
            ]
        ),
        inner,
        inner,
        inner,
    ),
    max_leaves=6,
)
TEMPLATES = st.recursive(
    st.builds(
        str.format,
        st.sampled_from(
            [
                "{{{{ {} }}}}",
                "{{{{- see({}) -}}}}",
                "{{% set a = {} %}}",
                "{{% do see({}) %}}",
                " t\n{{#- c #}}",
            ]
        ),
        TERMS,
    ),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "{0}\n{1}",
                "{{% if {2} -%}}\n{0}{{% elif b %}}{1}{{% else %}}e{{% endif %}}{1}",
                "{{% for b in rows %}}{0}{{%- endfor %}}{1}",
                "{{% set n %}}{0}{{% endset %}}{1}{{{{ n }}}}",
            ]
        ),
        inner,
        inner,
        TERMS,
    ),
    max_leaves=5,
)


def outcome_of(action):
    try:
        return action()
    except Exception as error:
        return type(error), getattr(error, "lineno", None)


def described(tree):
    return repr(tree), [node.lineno for node in tree.find_all(object)]


def assert_same_tree(text):
    quick = outcome_of(lambda: described(tree_of_text(sandbox.RUNNING, text)))
    assert quick == outcome_of(lambda: described(sandbox.RUNNING.parse(text)))


@seeded
@given(TEMPLATES | mix(*JINJA_PARTS, most=12) | mix(*JINJA_PARTS).map("{{{{ {} }}}} b".format))
def test_the_quick_parser_gives_jinjas_own_tree_and_lines(text):
    assert_same_tree(text)


ORDINARY = (
    "{{ a or b and not c == d + e ~ f * g ** - h . i | j or k // l % m / n - o - + p }}",
    "{{ a < b <= c not in d , 'x' 'y' , 1.5 , ( none , ) if e if f else g , }}",
    "{{ a is not b ( 1 ) and c is d 2 or e is f | g ( h = 1 , * i , ** j , ) }}",
    "{{ { 'a' : { 'b' : { } }} [ 'a' ] [ 1 : ] [ : 2 ] -}} \r\n b {#- c -#} d",
    "{% macro m ( a , b = [ 1 , ] ) -%} {% call n ( a ) %} x {% endcall +%} {% do a , b %} {%- endmacro %}",
    "{% for a , b in c if d : %} {% break %} {% else %} {% continue %} {% endfor %}",
    "{% if a %} {% elif b %} {% elif c %} {% else : %} {% set n . a = 1 , 2 %} {% endif %}",
    "{% set a | b | c ( 1 ) %} x {% endset %} {% set a , b = c %}",
)


@pytest.mark.parametrize("text", ORDINARY)
def test_each_slip_in_an_ordinary_template_is_read_as_jinja_reads_it(text):
    words = text.split(" ")
    for at in range(len(words)):
        for slip in (
            [],
            ["\n", words[at]],
            [words[at]] * 2,
            *([p] for p in ("a", "in", "is", ",", "(", "}", "=")),
        ):
            assert_same_tree(" ".join([*words[:at], *slip, *words[at + 1 :]]))


def test_ordinary_templates_and_the_built_in_macros_do_not_need_jinjas_parser():
    files = Path(airflow_dbtlite.__file__).parent.glob("macros/**/*.sql")
    macros = [block.source for file in files for block in find_blocks(file.read_text(), ["macro"], "")]
    texts = [text for text in (*ORDINARY, *macros) if not re.search(r"{%-? (filter|with|raw|call ?\()", text)]
    assert len(texts) > 100
    for text in texts:
        assert described(tree_of_text(None, text)) == described(sandbox.RUNNING.parse(text))


@seeded
@example("{% for b in rows %}{{ see(a) }}{% endfor %}{% set a = 1 %}", "render")
@example("{% set a %}{{ a }}x{% endset %}{{ see(a) }}", "render")
@example(
    "{% for a in rows %}{% endfor %}{% for n in rows %}{{ see(a) }}{% endfor %}{% set a = 1 %}", "render"
)
@example("{% for b in rows %}{% set n %}{{ a }}{% endset %}{% set a = 1 %}{{ n }}{% endfor %}", "render")
@example(
    "{% if a %}{% for b in rows %}{{ a }}{% endfor %}{% set a = 1 %}{% else %}{% set a = 2 %}{% endif %}",
    "render",
)
@example("{% if a %}{{ rows }}{% endif %}", "evaluate")
@example("{{ '1' | as_number }}", "evaluate")
@given(TEMPLATES, st.sampled_from(["render", "evaluate"]))
def test_a_template_that_is_not_compiled_gives_the_same_value_and_calls_from_the_same_lines(text, method):
    def seen(*, direct):
        scope, calls = Scope(sandbox.Templates(parsing=method == "render", direct=direct)), []

        def see(*args, **kwargs):
            calls.append((repr((args, kwargs)), scope.current_line()))
            return len(calls)

        scope.values |= {"see": see, "a": "A", "b": 0, "rows": [1, {"k": 2}]}
        try:
            calls.append(repr(getattr(scope, method)(text, "m.sql", 3)))
        except CompileError as error:
            calls.append(error.line)
        return calls

    assert seen(direct=True) == seen(direct=False)


@seeded
@example("{% for b in rows %}{{ see(n) }}{% endfor %}{% set n = 1 %}", "a", "m()")
@example("{{ see(kwargs) }}", "a", "m(z=1)")
@example("{% set n = 1 %}{{ see(a) }}", "a=n", "m()")
@given(
    TEMPLATES,
    st.sampled_from(["", "a", "n, b=[1], a={'k': 2}", "a, b=a"]),
    st.sampled_from(["m()", "m(1) ~ m(none)", "m(b=2)", "m(1, 2, 3, 4)"]),
)
def test_a_macro_that_is_not_compiled_does_the_same(body, parameters, call):
    text = f"\n{{% macro m({parameters}) %}}{body}{{{{ return(a) if b == 2 }}}}{{% endmacro %}}"
    macro = declared("shop", "m.sql", next(find_blocks(text, ["macro"], "m.sql")))

    def seen(macro):
        scope, calls = Scope(sandbox.Templates(parsing=True)), []
        scope.engine = SimpleNamespace(direct_macros=DirectMacros(sandbox.PARSING))
        scope.stack, scope.called, scope.file_of = [], {}, lambda macro: "m.sql"
        scope.values |= {"a": "A", "b": 0, "n": "N", "rows": [1, {"k": 2}], "m": BoundMacro(scope, macro)}
        scope.values["see"] = lambda *args, **kwargs: calls.append(repr((args, kwargs))) or len(calls)
        try:
            calls.append(repr(scope.evaluate(f"{{{{ {call} }}}}")))
        except CompileError as error:
            calls.append((error.path, error.line))
        return calls

    assert seen(macro) == seen(compiled(macro))
