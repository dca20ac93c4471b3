import polars as pl
import pytest

from tagkit._names import NameIndex

NAMES = ["Barack_Obama", "Michelle Obama", "worksAt", "Łódź", "US", "us", "C++", "C#", "bob", "☃"]


def index_of(names):
    return NameIndex(pl.DataFrame({"key": names, "name": names}, {"key": str, "name": str}))


@pytest.fixture(scope="module", params=[0, 3000], ids=["all scored", "shortlisted"])
def index(request):
    return index_of(NAMES + [f"filler {number}" for number in range(request.param)])


@pytest.mark.parametrize(
    ("typed", "key"),
    [
        ("barack obama", "Barack_Obama"),
        ("Obama, Barack", "Barack_Obama"),
        ("BarackObama", "Barack_Obama"),
        ("Barakc Obama", "Barack_Obama"),
        ("michelle", "Michelle Obama"),
        ("work_at", "worksAt"),
        ("LODZ", "Łódź"),
        ("US", "US"),
        ("us", "us"),
        ("c#", "C#"),
        ("bbo", "bob"),
        ("☃", "☃"),
    ],
)
def test_the_nearest_name_comes_first(index, typed, key):
    assert index.nearest(pl.Series([typed]))["key"][0] == key


@pytest.mark.parametrize("typed", ["", " ", "zzzzqqq", "x" * 100_000])
def test_nothing_is_near_nonsense(index, typed):
    assert index.nearest(pl.Series([typed])).is_empty()


def test_a_key_comes_once_with_its_best_name_for_each_text():
    names = pl.DataFrame({"key": ["q1", "q1", "q2"], "name": ["Meta", "Meta Inc", "Metal"]})
    found = NameIndex(names).nearest(pl.Series(["metal", "meta", None, "metal"]), limit=2)
    assert found.rows() == [
        ("metal", "q2", "Metal", 1.0),
        ("metal", "q1", "Meta", 0.8),
        ("meta", "q1", "Meta", 1.0),
        ("meta", "q2", "Metal", 0.8),
    ]


def test_no_names_find_nothing():
    assert index_of([]).nearest(pl.Series(["a"])).columns == ["text", "key", "name", "score"]
