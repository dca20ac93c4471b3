from datetime import date
from decimal import Decimal

import polars as pl
import pytest

import tagkit
from tagkit._model.columns import ASSERTION
from tagkit._storage.store import Store
from tagkit._storage.transaction import writing
from tests.histories import add


@pytest.fixture(params=["memory", "folder"])
def store(request, tmp_path):
    return Store.open(tmp_path if request.param == "folder" else None)


def append(store, entity, **kept):
    add(graph := tagkit.Graph(), (entity, "r", "v", 2020))
    columns = [pl.Series(name, values) for name, values in kept.items()]
    with writing(store) as change:
        change.append(graph.assertions().with_columns(*columns, scratch=1), kept)


def extras_of(store):
    rows = store.log(store.manifest).collect()
    assert rows.equals(pl.concat(store.segments(store.manifest)))
    assert rows.drop(*ASSERTION).schema == store.manifest.extras
    return rows.drop(*ASSERTION).to_dict(as_series=False)


def test_extras_exist_from_their_first_value_and_outlast_compaction(store):
    append(store, "a", amount=[None])
    assert extras_of(store) == {}
    append(store, "b", amount=[Decimal("1.50")], tags=[["x"]])
    append(store, "c", due=[date(2020, 1, 2)])
    for number in range(5):
        append(store, f"e{number}")
    assert len(store.manifest.segments) == 1
    assert extras_of(store) == {
        "amount": [None, Decimal("1.50")] + [None] * 6,
        "tags": [None, ["x"]] + [None] * 6,
        "due": [None, None, date(2020, 1, 2)] + [None] * 5,
    }


def test_an_extra_goes_with_its_last_value(store):
    append(store, "a", secret=["x"], amount=[1])
    append(store, "b", amount=[2])
    with writing(store) as change:
        change.rewrite(pl.col("entity") == "a", lambda rows: rows.clear())
    assert extras_of(store) == {"amount": [2]}


def test_whole_numbers_widen_to_take_fractions(store):
    for entity, amount in {"a": 1, "b": 2.5, "c": 3}.items():
        append(store, entity, amount=[amount])
    assert extras_of(store) == {"amount": [1.0, 2.5, 3.0]}


@pytest.mark.parametrize(("first", "second"), [(1, "one"), (2**53 + 1, 0.5), (0.5, 2**53 + 1)])
def test_a_type_that_would_change_a_value_is_refused(store, first, second):
    append(store, "a", amount=[first])
    with pytest.raises(tagkit.InputError, match="keeps 'amount' as"):
        append(store, "b", amount=[second])
    assert extras_of(store) == {"amount": [first]}
