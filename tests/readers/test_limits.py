import gzip
import json

import pytest

from tagkit import InputError
from tagkit._readers import read

REST = {"relation": "r", "value": "x", "at": 2020, "edge": False}


def load(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(path, **REST)


@pytest.mark.parametrize("place", [0, 2000])
def test_one_wide_line_costs_no_more_than_its_cells(tmp_path, place):
    lines = ["a"] * 2000
    lines.insert(place, "b" + "," * 100_000 + "x")
    data = load(tmp_path / "t.csv", "entity\n" + "\n".join(lines))
    assert data.rows["fault"].is_not_null().arg_true().to_list() == [place]


@pytest.mark.parametrize(("width", "message"), [(15_000, "nearly all empty"), (30_000, "columns")])
def test_a_wide_header_over_short_lines(tmp_path, width, message):
    header = ",".join(["entity", *map(str, range(width))])
    with pytest.raises(InputError, match=f"{message}, and the limit is"):
        load(tmp_path / "t.csv", header + "\na" * 2000)


def test_a_long_cell_that_is_not_read(tmp_path):
    data = load(tmp_path / "t.csv", 'entity,outline\n5" disk,' + "0 " * 100_000 + "\nb,")
    assert data.rows["entity"].to_list() == ['5" disk', "b"]


def test_keys_that_hardly_any_row_has(tmp_path):
    lines = (json.dumps({"entity": n, f"k{n}": 1, "map": {f"m{n}": 1}}) for n in range(5000))
    data = load(tmp_path / "t.jsonl", "\n".join(lines))
    assert (data.rows.height, data.given.width) == (5000, 100)


@pytest.mark.parametrize("name", ["t.jsonl", "t.json"])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_nesting(tmp_path, name, opening, closing):
    def nested(depth):
        return f'{{"entity": "a"}}\n{{"entity": "b", "y": {opening * depth}1{closing * depth}}}'

    assert load(tmp_path / name, nested(100)).given.columns == ["entity", "y"]
    assert load(tmp_path / name, nested(101)).given.columns == ["entity"]
    with pytest.raises(InputError, match="deeper than the limit of 100"):
        load(tmp_path / name, nested(20_000))


def test_a_small_file_that_expands_without_end(tmp_path):
    with pytest.raises(InputError, match="expands to more than 100,000,000 bytes"):
        load(tmp_path / "t.csv.gz", gzip.compress(b"x" * 10**6) * 500)
