import random

import polars as pl
import pytest

import tagkit
from benchmarks.names import RETYPINGS, yago_names
from tagkit._names import nearest, require_known, unknown, warn_unknown
from tests.histories import add


@pytest.fixture(params=["small", "large"])
def firms(request, graph, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(unknown, "_INDEXED_TO_WARN", 0)
    add(graph, ("Q1", "label", "Facebook", 2004), ("Q1", "label", "Meta Platforms", 2021))
    add(graph, ("Q1", "alias", "FB", 2004), ("Q1", "alias", "TheFacebook", 2004))
    add(graph, ("odile_otter", "works_at", "Q1", 2010), edge=True)
    return graph


def message(graph, **names):
    with pytest.warns(tagkit.TagkitWarning) as caught:
        said = warn_unknown(graph._indexer.engine(), **names)
    assert [str(one.message) for one in caught] == [said]
    return said


@pytest.mark.parametrize("text", ["q1", "facebook", "platforms meta", "fb", "the facebook"])
def test_keys_former_labels_and_every_alias_find_the_current_label(firms, text):
    entity, label, score = firms.find(text).row(0)
    assert (entity, label, score >= 0.99) == ("Q1", "Meta Platforms", True)


def test_values_and_declarations_are_no_entities(firms):
    add(firms, ("Q1", "city", "Zanzibar", 2004))
    firms.declare("city", cardinality="one")
    add(firms, ("name:Zanzibar", "alias", "Zanzibari", 2004))
    assert firms.find("zanzibar").is_empty()
    assert firms.find("relation city").is_empty()


def test_bad_arguments_and_an_empty_graph(graph):
    assert graph.find("x").schema == {"entity": pl.String, "label": pl.String, "score": pl.Float64}
    with pytest.raises(tagkit.InputError, match="text must be text"):
        graph.find(7)
    with pytest.raises(tagkit.InputError, match="limit"):
        graph.find("x", limit=-1)


def test_a_write_indexes_only_its_new_names_and_a_withdrawal_counts(graph, monkeypatch):
    add(graph, *((f"key {n}", "label", f"name {n}", 2000) for n in range(1000)))
    assert graph.find("name 7", limit=700).height == 700
    sizes, build = [], nearest.Trigrams
    monkeypatch.setattr(nearest, "Trigrams", lambda names: sizes.append(len(names)) or build(names))
    add(graph, ("key 7", "alias", "Seventh Heaven", 2000))
    assert graph.find("heaven")["entity"].to_list() == ["key 7"]
    graph.withdraw("key 7", "alias", "Seventh Heaven", source="s")
    graph.withdraw("key 8", "label", "name 8", source="s")
    assert graph.find("heaven").is_empty()
    assert graph.find("name 8")["score"][0] < 1
    assert sizes == [1, 0]


@pytest.mark.parametrize("typed", ["Odile Otter", "otterOdile", "odile_otetr", "odile_oter"])
def test_a_slip_is_suggested_its_key(firms, typed):
    said = message(firms, entities=[typed, "Q1"])
    assert said == f"No row names the entity {typed!r} (did you mean 'odile_otter'?)."


def test_one_message_covers_all_kinds_and_counts_the_rest(firms):
    entities = pl.Series(["Facebok", "fb", None, *(f"zz{n}" for n in range(5000))])
    said = message(firms, entities=entities, relations="work_at", values=["Meta platforms"])
    assert "'Facebok' (did you mean 'Q1', called 'Facebook'?), nor 'fb' (did you mean 'Q1'" in said
    assert "nor 4,999 more. No row names the relation 'work_at' (did you mean 'works_at'?)" in said
    assert "(did you mean 'Meta Platforms'?)" in said


def test_known_names_pass_and_others_raise(firms):
    engine = firms._indexer.engine()
    assert warn_unknown(engine, entities="Q1", relations=["label"], values=["FB", " Q1"]) is None
    with pytest.raises(tagkit.NotFoundError, match="did you mean 'Q1'"):
        require_known(engine, entities="q1")


def test_nothing_erased_is_found_or_suggested(firms):
    assert firms.find("facebook").height and "Q1" in message(firms, entities="Facebok")
    firms.erase("Q1", reason="asked")
    assert firms.find("facebook").is_empty() and firms.find("Q1").is_empty()
    assert "mean" not in message(firms, entities=["Facebok", "Q1", "q1"], values="Facebok")


@pytest.mark.slow
@pytest.mark.parametrize("retyping", RETYPINGS)
def test_yagos_names_retyped(real_data, retyping):
    names, draw = yago_names(real_data), random.Random(1)
    wanted = names.sample(400, seed=1)
    typed = pl.Series([RETYPINGS[retyping](name, draw) for name in wanted])
    found = nearest.NameIndex(pl.DataFrame({"key": names, "name": names})).nearest(typed, 1)
    assert (typed.replace_strict(found["text"], found["key"], default="") == wanted).mean() >= 0.95
