"""Settings and strategies for seeded property tests. Set DBTLITE_TEST_EXAMPLES for a long run."""

import os

from hypothesis import settings
from hypothesis import strategies as st

seeded = settings(
    max_examples=int(os.environ.get("DBTLITE_TEST_EXAMPLES", 200)),
    derandomize=True,
    deadline=None,
    database=None,
)


def mix(*fragments, most=8):
    return st.lists(st.sampled_from(fragments), max_size=most).map("".join)


def noise(*fragments):
    return st.lists(st.sampled_from(fragments) | st.text(max_size=2), max_size=12).map("".join)
