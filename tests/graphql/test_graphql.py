import json
import sys
from datetime import date

import graphql
import pytest

import tagkit
from tagkit._graphql.limits import MAX_DEPTH
from tagkit._graphql.schema import SCHEMA
from tagkit._query.records import records
from tests.histories import add


def data(graph, query, **variables):
    result = graph.graphql(query, variables)
    assert list(result) == ["data"], result
    return json.loads(json.dumps(result["data"], allow_nan=False))


def refusal(graph, query):
    result = graph.graphql(query)
    assert result["data"] is None
    return result["errors"][0]["message"]


def nested(depth):
    return "at { " * (depth - 1) + "asOf" + " }" * (depth - 1)


def test_entities_nest_through_edges_at_their_own_point(staff):
    query = """
        query ($then: Instant) { then: at(asOf: $then) { ...colleagues } ...colleagues }
        fragment colleagues on Query { entity(key: " ann ") { key resolve(relation: "works_at") {
            winner { target { resolve(relation: "works_at", direction: in) { values } } } } } }"""
    found = data(staff, query, then=2019)
    then, now = (one["entity"]["resolve"]["winner"]["target"] for one in (found["then"], found))
    assert (then["resolve"]["values"], now["resolve"]["values"]) == (["bob", "ann"], ["ann"])
    assert found["entity"]["key"] == "ann"


def test_a_property_has_no_target(staff):
    found = data(staff, '{ facts(relations: "city") { value target { key } subject { key } } }')
    assert found["facts"] == [{"value": "Oslo", "target": None, "subject": {"key": "bob"}}]


@pytest.mark.parametrize(
    ("field", "kind", "read"),
    [
        ("facts", "Fact", lambda g, v: v.facts()),
        ("conflicts", "Conflict", lambda g, v: v.conflicts()),
        ('history(entity: "ann")', "Fact", lambda g, v: g.history("ann")),
        ('assertions(entity: "ann")', "Assertion", lambda g, v: g.assertions("ann", as_of=2019)),
        ('diff(asOf: "now")', "Change", lambda g, v: v.diff(g.at())),
        ('neighbors(seeds: "ann", hops: null)', "Neighbor", lambda g, v: v.neighbors("ann")),
        ('search(text: "acme")', "Hit", lambda g, v: v.search("acme")),
        ('resolve(entity: "bob", relation: "city") { held', "Fact", lambda g, v: v.facts("city")),
        (
            'path(source: "ann", target: "bob", direction: both) { edges',
            "Fact",
            lambda g, v: v.path("ann", "bob", direction="both").edges,
        ),
        (
            'expand(roots: "ann", depth: 1) { nodes',
            "Reached",
            lambda g, v: v.expand("ann", 1).nodes,
        ),
        ('expand(roots: "ann", depth: 1) { edges', "Hop", lambda g, v: v.expand("ann", 1).edges),
        ("communities { members", "Member", lambda g, v: v.communities().members),
        ("communities(maxSize: null) { levels", "Level", lambda g, v: v.communities().levels),
        ("centrality(kind: pagerank)", "Central", lambda g, v: v.centrality("pagerank")),
        ("vocabulary { relations", "Usage", lambda g, v: g.vocabulary().relations),
        ("vocabulary { declarations", "Declaration", lambda g, v: g.vocabulary().declarations),
    ],
)
def test_each_table_is_that_of_its_method(staff, field, kind, read):
    staff.declare("city", cardinality="one")
    fields = set(graphql.build_schema(SCHEMA).type_map[kind].fields)
    fields -= {"subject", "target", "node", "kept", "occurrence", "component"}
    columns = " ".join(f"{graphql.pyutils.camel_to_snake(name)}: {name}" for name in fields)
    found = data(
        staff, f"{{ at(asOf: 2019) {{ {field} {{ {columns} }} }} }}" + "}" * ("{" in field)
    )
    while isinstance(found, dict):
        (found,) = found.values()
    assert found == records(read(staff, staff.at(2019))) != []


def test_the_fields_of_an_entity(staff):
    query = """{ entity(key: "ann") { history { value } assertions(value: "acme") { seq }
        neighbors { hops node { key } } } path(source: "ann", target: "bob") { nodes } }"""
    assert data(staff, query) == {
        "entity": {
            "history": [{"value": "acme"}, {"value": "globex"}],
            "assertions": [{"seq": 0}],
            "neighbors": [
                {"hops": 0, "node": {"key": "ann"}},
                {"hops": 1, "node": {"key": "globex"}},
            ],
        },
        "path": None,
    }


def test_a_budget_that_runs_out_says_so(staff):
    query = """{ at(asOf: "2019-07") { expand(roots: ["acme"], depth: 1, direction: in,
        budget: {maxFanoutPerNode: 1}, decay: {weights: {relation: "works_at", weight: 0.5}}) {
        partial warnings nodes { score } stats { nodesEmitted } } } }"""
    assert data(staff, query)["at"]["expand"] == {
        "partial": True,
        "warnings": ["budget_exhausted:fanout:acme"],
        "nodes": [{"score": 1}, {"score": 0.5}],
        "stats": {"nodesEmitted": 2},
    }


def test_an_empty_graph(graph):
    found = data(graph, "{ facts { id } communities { unassigned modularity } }")
    assert found["facts"] == found["communities"]["unassigned"] == []


def test_long_lists_are_whole(graph):
    add(graph, *(("a", str(number), "v", 2020) for number in range(1500)))
    assert len(data(graph, "{ facts { relation } }")["facts"]) == 1500


def test_years_before_one(graph):
    add(graph, ("athens", "fights", "sparta", -431, -403))
    assert data(graph, "{ at(asOf: -420) { asOf facts { at } } }")["at"] == {
        "asOf": "-0420-01-01",
        "facts": [{"at": "-0431-01-01T00:00:00Z"}],
    }


def test_a_write_during_a_query_is_not_seen(staff, monkeypatch):
    def write_instead(view):
        add(staff, ("cy", "city", "Rome", 2020))
        return view.facts().clear()

    monkeypatch.setattr(tagkit.View, "conflicts", write_instead)
    query = """{ conflicts { id } ...cy at(asOf: 2021, asKnown: "now") { ...cy } }
        fragment cy on Query { history(entity: "cy") { id } assertions(entity: "cy") { id }
            resolve(entity: "cy", relation: "city") { values } }"""
    unseen = {"history": [], "assertions": [], "resolve": {"values": []}}
    assert data(staff, query) == {"conflicts": [], **unseen, "at": unseen}
    assert data(staff, query)["resolve"]["values"] == ["Rome"]


def test_a_failing_field_leaves_the_others(staff):
    result = staff.graphql('{ at(asOf: "soon") { asOf } conflicts { value } }')
    assert result["data"] == {"at": None, "conflicts": [{"value": "Bergen"}]}
    (error,) = result["errors"]
    assert error["path"] == ["at"] and "not an instant" in error["message"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("{ facts", "Syntax"),
        ("{ export }", "Cannot query field"),
        ('mutation { erase(entity: "ann") }', "mutation"),
        ("query ($key: String!) { entity(key: $key) { key } }", "key"),
        ("{ ...a } fragment a on Query { at { ...a } }", "cycle"),
        ("{ ...a }", "Unknown fragment"),
    ],
)
def test_a_bad_request(staff, query, cause):
    assert cause in refusal(staff, query)


def test_the_deepest_query_allowed(staff):
    assert "at" in data(staff, f"{{ {nested(MAX_DEPTH)} }}")


@pytest.mark.parametrize(
    "query",
    [
        f"{{ {nested(MAX_DEPTH + 1)} }}",
        "{ ...f0 } fragment f400 on Query { asOf }"
        + "".join(f"fragment f{n} on Query {{ at {{ ...f{n + 1} }} }}" for n in range(400)),
        f"{{ __typename: at {{ ... on Query {{ {nested(MAX_DEPTH)} }} }} }}",
        f"{{ ...a at {{ ...a }} }} fragment a on Query {{ b: {nested(MAX_DEPTH)} }}",
        "{ ...f0 } fragment f40 on Query { asOf }"
        + "".join(
            f"fragment f{n} on Query {{ at {{ ...f{n + 1} ...f{n + 1} }} }}" for n in range(40)
        ),
    ],
    ids=["fields", "a long chain", "alias", "fragment used twice", "doubling fragments"],
)
def test_too_deep_a_query_reads_nothing(staff, monkeypatch, query):
    monkeypatch.delattr(tagkit.Graph, "at")
    assert f"limit is {MAX_DEPTH}" in refusal(staff, query)


@pytest.mark.parametrize(
    "query",
    [
        '{ at(asOf: 2019) { entity(key: "ann") {'
        + "neighbors(hops: 9, direction: both) { node {" * 4
        + "key"
        + "}}" * 4
        + "}}}",
        "{" + "".join(f"a{n}: conflicts {{ id }} " for n in range(5)) + "}",
        "{"
        + "".join(f"a{n}: __schema {{ types {{ fields {{ name }} }} }} " for n in range(50))
        + "}",
    ],
    ids=["fan-out", "repeated scans", "introspection"],
)
def test_too_much_work_gives_nothing(staff, monkeypatch, query):
    monkeypatch.setattr("tagkit._graphql.limits.MAX_WORK", 6000)
    assert "more work than the limit" in refusal(staff, query)
    assert data(staff, "{ conflicts { value } }") == {"conflicts": [{"value": "Bergen"}]}


def test_too_long_a_query(staff, monkeypatch):
    monkeypatch.setattr("tagkit._graphql.execution.MAX_TOKENS", 100)
    assert "100 tokens" in refusal(staff, "{" + "asOf " * 100 + "}")


def test_events_in_a_window(graph):
    gifts = {"at": ["2020-03-04"] * 2 + ["2020-04-01"], "sum": [5, 5, 7], "due": date(2021, 1, 1)}
    constants = {"entity": "a", "edge": True, "source": "s"}
    graph.add(gifts, relation="paid", value="b", event=True, keep=["sum", "due"], **constants)
    graph.add({"at": "always"}, relation="knows", value="c", **constants)
    found = data(
        graph,
        """{ during(start: "2020-03") { asOf until facts { at kept } assertions { occurrence }
        at(asKnown: "now") { until } path(source: "a", target: "b", weight: "sum",
        relations: "paid") { weight }
        centrality(relations: "paid", weight: "sum") { score } } }""",
    )["during"]
    gift = {"at": "2020-03-04T00:00:00Z", "kept": {"sum": 5, "due": "2021-01-01"}}
    assert found["facts"] == [{"at": None, "kept": {}}, gift, gift]
    assert (found["asOf"], found["until"]) == ("2020-03-01", "2020-04-01")
    assert found["at"] == {"until": "2020-04-01"}
    assert len({row["occurrence"] for row in found["assertions"]}) == len(found["assertions"]) == 3
    assert (found["path"], found["centrality"]) == ({"weight": 10}, [{"score": 10}] * 2)


def test_introspection(staff):
    schema = graphql.build_client_schema(data(staff, graphql.get_introspection_query()))
    assert "facts" in schema.query_type.fields and schema.mutation_type is None


@pytest.mark.parametrize("arguments", [(None,), ("{ asOf }", "{}")])
def test_arguments_of_the_wrong_type(staff, arguments):
    with pytest.raises(tagkit.InputError, match="must be"):
        staff.graphql(*arguments)


def test_the_missing_extra_is_named(staff, monkeypatch):
    monkeypatch.setitem(sys.modules, "graphql", None)
    with pytest.raises(tagkit.TagkitError, match=r'pip install "\.\[graphql\]"'):
        staff.graphql("{ asOf }")
