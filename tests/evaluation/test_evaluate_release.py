import pickle
import shutil
from pathlib import Path

import pytest

from tagkit.errors import InputError, MissingFileError
from tagkit.evaluation.release import read_release

QUESTION = {
    "type": "simple_entity",
    "answer_type": "entity",
    "relations": {"P39"},
    "entities": {"mayor"},
    "annotation": {"tail": "mayor", "time": "1991"},
    "answers": {"ada"},
}


def write_release(folder, questions=(QUESTION,), facts="ada\tP39\tmayor\t1990\t1994\n", protocol=3):
    (folder / "kg").mkdir(parents=True)
    (folder / "questions").mkdir()
    (folder / "kg/full.txt").write_text(facts)
    (folder / "questions/test.pickle").write_bytes(pickle.dumps(list(questions), protocol))
    return folder


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("nesting", ["", "data/wikidata_big", "v2/data/wikidata_big", "sample"])
def test_layouts(tmp_path, nesting, zipped):
    data = tmp_path / "release"
    write_release(data / nesting)
    dataset = read_release(shutil.make_archive(data, "zip", data) if zipped else data)
    assert dataset.facts.rows() == [("ada", "P39", "mayor", 1990, 1994)]
    assert dataset.questions.select("relation", "head", "tail", "time").rows() == [
        ("P39", None, "mayor", 1991)
    ]
    assert dataset.gold.to_list() == [["ada"]]


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_pickle_protocol(tmp_path, protocol):
    write_release(tmp_path, [{**QUESTION, "answers": frozenset({1991, 1990})}], protocol=protocol)
    assert read_release(tmp_path).gold.to_list() == [["1990", "1991"]]


def test_a_pickle_cannot_call_anything(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    write_release(tmp_path, [{**QUESTION, "question": Touch()}], protocol=4)
    with pytest.raises(InputError, match=r"not a pickle of plain data: it asks for pathlib"):
        read_release(tmp_path)
    assert not (tmp_path / "touched").exists()


def test_a_cut_pickle(tmp_path):
    file = write_release(tmp_path) / "questions/test.pickle"
    file.write_bytes(file.read_bytes()[:40])
    with pytest.raises(InputError, match="not a pickle of plain data"):
        read_release(tmp_path)


@pytest.mark.parametrize("zipped", [False, True])
def test_missing_parts_list_what_is_there(tmp_path, zipped):
    data = write_release(tmp_path / "release")

    def source():
        return shutil.make_archive(data, "zip", data) if zipped else data

    with pytest.raises(MissingFileError, match=r"no questions/valid\.pickle; its splits: test"):
        read_release(source(), "valid")
    shutil.rmtree(data / "kg")
    with pytest.raises(MissingFileError, match=r"no kg/full\.txt.*it holds: questions"):
        read_release(source())


def test_a_path_that_is_no_release(tmp_path):
    with pytest.raises(MissingFileError, match="does not exist"):
        read_release(tmp_path / "absent.zip")
    with pytest.raises(InputError, match="neither a folder nor a readable zip"):
        read_release(write_release(tmp_path) / "kg/full.txt")


@pytest.mark.parametrize(
    ("questions", "message"),
    [
        ([], "at least one question"),
        ([QUESTION, {"type": "time_join"}], "question 1 .* has no 'annotation'"),
        ([{**QUESTION, "type": "count"}], "its type is 'count'"),
        (["text"], "question 0"),
    ],
)
def test_malformed_questions(tmp_path, questions, message):
    with pytest.raises(InputError, match=message):
        read_release(write_release(tmp_path, questions))


@pytest.mark.parametrize("facts", ["", "ada\tP39\tmayor\tsoon\t1994\n", "ada,P39,mayor,1,2\n"])
def test_malformed_facts(tmp_path, facts):
    with pytest.raises(InputError, match="end year between tabs" if facts else "is empty"):
        read_release(write_release(tmp_path, facts=facts))
