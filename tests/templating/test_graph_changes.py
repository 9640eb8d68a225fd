"""The stored form of what templates keep in `graph`."""

import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import pairwise

import jinja2
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from airflow_dbtlite.templating.context.graph_changes import changes, merged, restored, stored
from airflow_dbtlite.warehouses.registry import warehouse_class

POSTGRES = warehouse_class("postgres")
KEYS = st.sampled_from(["a", "b", 1, None])
VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0, "", "absent"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


def passed(value):
    return restored(json.loads(json.dumps(stored(value, str))), POSTGRES)


def test_values_keep_their_types():
    relation = POSTGRES.relation.create("d", "s", "t", type="view").quote(identifier=False)
    value = {
        ("a", 1): [datetime(2024, 1, 2, tzinfo=UTC), date(2024, 1, 2), time(3), timedelta(days=-1.5)],
        2: [
            Decimal("1.10"),
            b"\xff",
            {1, "a"},
            (None, True, 1.5),
            POSTGRES.column("id", "numeric", None, 5, 2),
        ],
        "relation": relation,
    }
    assert passed(value) == value
    assert (str(passed(relation)), passed(relation).is_view) == (str(relation), True)


def test_a_value_that_cannot_pass_is_an_error_when_it_is_used():
    state = passed({"cursor": iter([]), "n": 1})
    assert state["n"] == 1
    with pytest.raises(jinja2.UndefinedError, match="list_iterator in `graph`"):
        str(state["cursor"])


@example([{"a": 1}, {"a": True}])
@example([{"a": [0]}, {"a": [False, 1]}])
@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=3), min_size=1, max_size=4))
def test_tasks_in_a_row_leave_the_last_state(states):
    forms = [stored(state, str) for state in ({}, *states)]
    steps = [("task", list(changes(old, new))) for old, new in pairwise(forms)]
    assert json.dumps(merged(steps), sort_keys=True) == json.dumps(forms[-1], sort_keys=True)


def test_equal_lists_of_tasks_beside_each_other_are_not_taken_for_one():
    added = list(changes(stored({}, str), stored({"rows": [10]}, str)))
    state = restored(merged((task, added) for task in "abc"), POSTGRES)
    with pytest.raises(jinja2.UndefinedError, match="might be lost"):
        list(state["rows"])
