from hypothesis import given
from hypothesis import strategies as st

from airflow_dbtlite.manifest.graph import Graph, find_cycle
from airflow_dbtlite.manifest.nodes import Node
from airflow_dbtlite.manifest.order import waits_for

KINDS = {"t": "test", "u": "unit_test"}


def graph_of(**parents):
    """Names that start with t are tests, with u unit tests, and the rest models."""
    place = {"package_name": "shop", "fqn": (), "path": "", "original_file_path": ""}
    return Graph(
        {
            name: Node(
                unique_id=name,
                name=name,
                resource_type=KINDS.get(name[0], "model"),
                parents=tuple(above.split()),
                **place,
            )
            for name, above in parents.items()
        }
    )


def test_depth_limits_a_walk():
    graph = graph_of(a="", b="a", c="b", d="c")
    assert graph.descendants(["a"], 2) == {"b", "c"}
    assert graph.ancestors(["c"]) == {"a", "b"}
    assert graph.ancestors(["c"], 0) == set()


def test_a_cycle_lists_only_its_members_each_depending_on_the_next():
    assert find_cycle(graph_of(z="a", a="b", b="c", c="a").nodes) == ["a", "b", "c"]
    assert find_cycle(graph_of(a="a").nodes) == ["a"]
    assert find_cycle(graph_of(a="", b="a", c="a b").nodes) is None


def test_order_is_kept_through_nodes_that_do_not_run():
    graph = graph_of(a="", gap="a", wider="gap", b="wider")
    assert waits_for(graph, {"a", "b"}, tests_block=False) == {"a": set(), "b": {"a"}}


def test_a_test_blocks_children_only_when_asked_and_only_if_it_runs():
    graph = graph_of(a="", t="a", b="a")
    assert waits_for(graph, graph.nodes, tests_block=True)["b"] == {"a", "t"}
    assert waits_for(graph, graph.nodes, tests_block=False)["b"] == {"a"}
    assert waits_for(graph, {"a", "b"}, tests_block=True)["b"] == {"a"}


def test_a_test_of_two_parents_blocks_only_what_descends_from_both():
    graph = graph_of(a="", b="a", t="a b", only_a="a", both="b")
    waits = waits_for(graph, graph.nodes, tests_block=True)
    assert waits == {"a": set(), "b": {"a"}, "t": {"a", "b"}, "only_a": {"a"}, "both": {"b", "t"}}


def test_unit_tests_run_between_a_model_and_its_tested_parents():
    graph = graph_of(a="", t="a", b="a", u1="b", u2="b")
    waits = waits_for(graph, graph.nodes, tests_block=True)
    assert waits["u1"] == waits["u2"] == {"a", "t"}
    assert waits["b"] == {"a", "t", "u1", "u2"}


def test_a_chain_deeper_than_the_recursion_limit():
    models = {f"m{n}": f"m{n - 1}" if n else "" for n in range(5000)}
    graph = graph_of(**models, t="m0 m1")
    assert waits_for(graph, {"m0", "t", "m4999"}, tests_block=True)["m4999"] == {"m0", "t"}


@given(st.data())
def test_a_model_waits_for_exactly_its_ancestors_and_the_tests_that_they_cover(data):
    models = {}
    for number in range(8):
        above = data.draw(st.sets(st.sampled_from(list(models)), max_size=3)) if models else ()
        models[f"m{number}"] = " ".join(above)
    tests = {
        f"t{n}": data.draw(st.sets(st.sampled_from(list(models)), min_size=1, max_size=3)) for n in range(4)
    }
    graph = graph_of(**models, **{name: " ".join(above) for name, above in tests.items()})
    running = data.draw(st.sets(st.sampled_from(list(graph.nodes))))

    earlier = {}
    for key, waits in waits_for(graph, running, tests_block=True).items():
        earlier[key] = waits.union(*(earlier[other] for other in waits))

    for model in running & models.keys():
        ancestors = graph.ancestors([model])
        covered = {name for name, above in tests.items() if above <= ancestors}
        assert earlier[model] == (ancestors | covered) & running
