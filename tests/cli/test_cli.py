import json

import polars as pl
import pytest

import tagkit
from tagkit._readers import ReadOptions
from tagkit.cli import main
from tagkit.cli.arguments import parser
from tests.storage.systems import posix_only

HEADER = "entity,relation,value,at,until\n"
JOBS = HEADER + "ann,works_at,acme,2015,2021\nann,works_at,globex,2021,\nbob,works_at,acme,2018,\n"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "jobs.csv").write_text(JOBS)
    return tmp_path


@pytest.fixture
def run(capsys):
    def run(words, *more, code=0):
        returned, printed = main([*words.split(), *more]), capsys.readouterr()
        assert returned == code, printed
        return printed

    return run


@pytest.fixture
def ask(run):
    def ask(words, *more, code=0):
        return json.loads(run(words, *more, "--json", code=code).out, parse_constant=pytest.fail)

    return ask


@pytest.fixture
def jobs(here):
    graph = tagkit.Graph("g")
    graph.add("jobs.csv", edge=True)
    return graph


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_load_creates_a_graph_and_counts_duplicates(run, ask, here):
    assert run("load a/g jobs.csv --edge --identity me").out.startswith("3 recorded, 0 dup")
    assert ask("load a/g jobs.csv --edge --identity me")["duplicates"] == 3
    assert tagkit.Graph("a/g").assertions()["by"].to_list() == ["me"] * 3
    assert names(here) == ["a", "jobs.csv"]


def test_wrote_can_be_passed_back_as_known(ask):
    wrote = ask("load g jobs.csv --edge")["wrote"]
    assert ask("resolve g ann works_at --as-known", wrote)["values"] == ["globex"]


def test_every_reader_option_has_a_flag():
    assert set(ReadOptions.__annotations__) <= set(vars(parser().parse_args(["load", "g", "f"])))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('"a, b",job,from\nann,acme,2015\n', ["--columns", "entity=a, b,value=job,at=from"]),
        ("ann\tx\tacme\t2015\n", ["--columns", "entity,,value,at", "--separator", r"\t"]),
        ("entity,value,at\nann,acme,01/01/15\n", ["--date-format", "at=%d/%m/%y"]),
        ("entity,value,end\nann,acme,2001\n", ["--at", "2015", "--ignore", "end"]),
    ],
)
def test_reader_options(run, here, text, options):
    (here / "in.txt").write_text(text)
    run("load g in.txt --edge --relation works_at", *options)
    stored = tagkit.Graph("g").assertions()
    assert stored.select("entity", "value", pl.col("at").dt.year()).rows() == [
        ("ann", "acme", 2015)
    ]


def test_refused_rows_are_listed_with_their_own_exit_code(run, ask, here):
    (here / "jobs.csv").write_text(JOBS + "cy,works_at,acme,2020,2019\n")
    printed = run("load g jobs.csv --edge", code=3)
    assert "3 recorded" in printed.out and "cy" in printed.out
    assert printed.err.count("warning") == 1 and ".refused" not in printed.err
    assert [row["row"] for row in ask("load g jobs.csv --edge", code=3)["refused"]] == [3]
    assert ask("load h jobs.csv --edge --strict", code=1)["refused"][0]["entity"] == "cy"
    assert "cy" in run("load h jobs.csv --edge --strict", code=1).err


@pytest.mark.parametrize("words", ["none.csv --edge", "jobs.csv", "jobs.csv --edge --replay"])
@pytest.mark.parametrize("graph", ["new/g", "empty"])
def test_a_failed_load_leaves_nothing(run, here, graph, words):
    (here / "empty").mkdir()
    run(f"load {graph} {words}", code=1)
    assert names(here) == ["empty", "jobs.csv"] and names(here / "empty") == []


def test_load_into_an_empty_folder(ask, here):
    (here / "g").mkdir()
    assert ask("load g jobs.csv --edge")["recorded"] == tagkit.Graph("g").check() == 3


def test_load_joins_a_graph_that_appeared_meanwhile(run, monkeypatch):
    add = tagkit.Graph.add

    def overtaken(graph, *data, **options):
        add(tagkit.Graph("g"), "jobs.csv", edge=True, source="other")
        return add(graph, *data, **options)

    monkeypatch.setattr(tagkit.Graph, "add", overtaken)
    run("load g jobs.csv --edge")
    assert tagkit.Graph("g").check() == 6


def test_errors_name_the_flag_that_settles_them(run, jobs, here):
    (here / "n.csv").write_text("entity,relation,value,at,n\na,r,b,2020,$5\n")
    assert "--edge or --no-edge" in run("load g jobs.csv", code=1).err
    assert "--keep COLUMN[=TYPE],..." in run("load g n.csv --edge --keep n", code=1).err
    run("export g all.parquet")
    assert "--overwrite" in run("export g all.parquet", code=1).err


def test_a_folder_of_pages_needs_its_flag(run, here):
    (here / "Ann.md").write_text("knows:: [[Bob]]\n")
    assert "--markdown" in run("load g .", code=2).err


@posix_only
def test_a_tilde_that_names_no_user(run):
    assert "~" in run("check ~$nobody", code=1).err


def test_sync(ask, here):
    ask("load g jobs.csv --edge --sync --source hr")
    (here / "jobs.csv").write_text(JOBS.replace("bob,works_at,acme,2018,\n", ""))
    report = ask("load g jobs.csv --edge --sync --source hr --missing end --ended 2020")
    assert report["removed"] == 1
    assert ask("resolve g bob works_at --as-of 2019")["held"][0]["valid_to"].startswith("2020")


def test_dated_tables_in_and_out(run, ask, here):
    (here / "a.csv").write_text("Ticker,Sector,Price\nMMM,Industrials,5\nFB,Tech,7\n")
    (here / "b.csv").write_text("Symbol,Sector,Price\nMMM,Industrials,6.5\n")
    wide = "--table --source s --key Symbol --rename Ticker=Symbol --dtypes Price=number"
    run(f"load g 2021=b.csv 2020=a.csv {wide} --edges Sector")
    assert ask(f"load g b.csv --at 2021 {wide} --edges Sector")["recorded"] == 0
    assert ask("table g") == [{"entity": "MMM", "Price": 6.5, "Sector": "Industrials"}]
    assert ask("table g Price --as-of 2020 --entity FB") == [{"entity": "FB", "Price": 7}]
    run(f"load h 2021=b.csv 2020=a.csv {wide} --replay --wrote at")
    assert len(ask("table h --as-known 2020-06")) == 2


def test_events_in_windows_and_patterns(run, ask, here):
    (here / "paid.csv").write_text(
        "entity,value,at,sum,code\na,b,2020-03-01,5,1\nb,c,2020-03-09,7,2\nb,c,2020-05-01,9,3\n"
    )
    run("load g paid.csv --edge --relation paid --event --keep sum,code=text")
    (held,) = ask("resolve g b paid --during 2020-03")["held"]
    assert (held["sum"], held["code"]) == (7, "2")
    assert len(ask("resolve g b paid --during 2020-03 --until 2021")["held"]) == 2
    chain = "(x)-[:paid]->(y)-[:paid]->(z)"
    assert ask("match g --during 2020 --bind x=a", chain) == [{"x": "a", "y": "b", "z": "c"}]
    assert ask("match g --timing ordered --count", chain) == 2
    assert run("match g --timing ordered --within 30d --count", chain).out == "1\n"


def test_questions_in_words(run, ask, jobs):
    question = "Where did ann work in 2019?"
    assert [row["answer"] for row in ask("ask g", question)] == ["acme"]
    printed = run("ask g", question, "Why?", code=3)
    assert "acme" in printed.out and "not understood: Why?" in printed.err
    assert ask("ask g Why?", code=1)[0]["problem"]


def test_reads_through_a_lens(run, ask, jobs):
    for source, city in (("registry", "Oslo"), ("blog, old", "Bergen")):
        jobs.add({"value": city}, entity="bob", relation="city", at=2018, edge=False, source=source)
    jobs.same_as("robert", "bob", source="registry")
    assert ask("resolve g bob city")["values"] == ["Bergen"]
    for lens in ("--prefer registry", "--sources registry,jobs.csv"):
        assert ask(f"table g city {lens}") == [{"entity": "bob", "city": "Oslo"}]
    assert ask("resolve g robert city --same-as --prefer", '...,"blog, old"')["values"] == ["Oslo"]
    (row,) = ask("disagreements g city")
    assert {row["value"], row["other_value"]} == {"Oslo", "Bergen"}
    assert ask("find g Globx --limit 1")[0]["entity"] == "globex"


def test_export_and_replay_restore_a_graph(run, jobs):
    run("export g all.parquet")
    run("load copy all.parquet --replay")
    assert tagkit.Graph("copy").timeline().equals(jobs.timeline())
    assert "holds one already" in run("load copy all.parquet --replay", code=1).err


@pytest.mark.parametrize("words", ["vault/Ann.md", "vault/*.md", "vault --markdown"])
def test_markdown(ask, here, words):
    (here / "vault").mkdir()
    (here / "vault" / "Ann.md").write_text("knows:: [[Bob]]\n")
    ask(f"load g {words} --at 2020")
    assert ask("resolve g Bob knows --direction in")["values"] == ["Ann"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "COMMAND"),
        ("lod g", "invalid choice"),
        ("load g jobs.csv --sync", "--source"),
        ("load g jobs.csv --missing end", "without --sync"),
        ("load g jobs.csv --sync --replay", "not allowed"),
        ("load g jobs.csv a.md", "separate"),
        ("load g a.md --edge", "Markdown"),
        ("load g jobs.csv --key entity", "without --sync or --table"),
        ("load g jobs.csv --table --source s", "--key"),
        ("load g jobs.csv --table --source s --key entity", "DATE=jobs.csv"),
        ("load g jobs.csv --table --source s --key entity --edge", "does not apply to --table"),
        ("load g jobs.csv --table --source s --key entity --dtypes at", "pairs"),
        ("table g --until 2020", "--during"),
        ("table g --as-of 2020 --during 2020", "not allowed"),
        ("match g p --timing ordered --as-of 2020", "all of valid time"),
        ("diff g", "--from"),
        ("export g out --table timeline --as-of 2020", "facts"),
        ("sql g q --named oops", "NAME=VALUE"),
        ("erase g ann", "--reason"),
    ],
)
def test_bad_usage(run, ask, here, words, cause):
    assert cause in run(words, code=2).err
    assert ask(words, code=2)["error"] == "UsageError"
    assert names(here) == ["jobs.csv"]


@pytest.mark.parametrize("command", ["", *parser().commands])
def test_help(run, command):
    assert "Exit codes" in run(command, "--help").out


@pytest.mark.parametrize(
    "words",
    [
        "resolve g a r",
        "diff g --from 1",
        "export g o",
        "sql g q",
        "erase g a --reason x",
        "check g",
    ],
)
def test_no_graph_is_an_error_that_creates_nothing(run, here, words):
    printed = run(words, code=1)
    assert "there is no graph" in printed.err and printed.out == ""
    assert names(here) == ["jobs.csv"]


def test_resolve(run, jobs):
    assert run("resolve g ann works_at --as-of 2019").out.splitlines() == [
        "entity  relation  value  valid_from            valid_to              source    confidence",
        "ann     works_at  acme   2015-01-01T00:00:00Z  2021-01-01T00:00:00Z  jobs.csv",
    ]
    assert run("resolve g nobody works_at").out == "nothing holds\n"
    assert "not an instant" in run("resolve g ann works_at --as-of soon", code=1).err


def test_resolve_shows_conflicts(run, ask, jobs):
    cities = {"value": ["Oslo", "Bergen"], "confidence": [0.9, 0.4]}
    jobs.add(cities, entity="bob", relation="city", at=2018, edge=False, source="s")
    assert "Bergen" in run("resolve g bob city").out.partition("disputed by")[2]
    assert ask("resolve g bob city")["conflicts"][0]["value"] == "Bergen"


def test_warnings_stay_off_stdout(run, jobs):
    printed = run("resolve g ann works_at --as-known 2001 --json")
    assert json.loads(printed.out)["values"] == [] and "first write" in printed.err


def test_years_before_one(ask, here):
    (here / "war.csv").write_text("entity,relation,value\nathens,fights,sparta\n")
    ask("load g war.csv --edge --at -0431-04-25 --through -404")
    held = ask("resolve g athens fights --as-of -0420-03")["held"]
    assert held[0]["at"] == "-0431-04-25T00:00:00Z"
    assert ask("diff g --from -420 --to -400")[0]["cause"] == "expired"


def test_diff_along_the_known_clock(ask, jobs):
    before = jobs.at().as_known
    jobs.withdraw("bob", "works_at", "acme", source="audit")
    assert [row["cause"] for row in ask("diff g --from-known", before)] == ["withdrawn"]


def test_export(ask, jobs):
    assert ask("export g out --as-of 2019")["table"] == "facts"
    assert pl.read_parquet("out").equals(jobs.at(2019).facts())
    ask("export g out --table timeline --partition-by relation --overwrite")
    assert pl.read_parquet("out/*/*.parquet").equals(jobs.timeline())


def test_sql_binds_parameters(ask, jobs):
    query = "SELECT value FROM facts(?) WHERE entity = ? AND seen > ? LIMIT ?"
    bound = "--param 2019 --param ann --param 2000-01-01 --param 5"
    assert ask(f"sql g {bound}", query) == [{"value": "acme"}]
    assert ask("sql g --named x=a='b", "SELECT $x AS x") == [{"x": "a='b"}]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("'nan'::DOUBLE", None),
        ("['inf'::FLOAT, 1]", [None, 1]),
        ("1.5::DECIMAL(4, 2)", "1.50"),
        ("'ab'::BLOB", "6162"),
        ("[{'*': ['a'::BLOB]}, NULL]", [{"*": ["61"]}, None]),
        ("NULL::INT[]", None),
        ("[]::BLOB[]", []),
        ("[1, 2]::INT[2]", [1, 2]),
        (
            "MAP {1: TIMESTAMPTZ '0432-01-01 (BC) 00:00:00+00'}",
            [{"key": 1, "value": "-0431-01-01T00:00:00Z"}],
        ),
        ("TIMESTAMPTZ '0432-01-01 (BC) 00:00:00+00'::DATE", "-0431-01-01"),
        ("TIMESTAMP '2020-01-02 03:04:05'", "2020-01-02T03:04:05.000000"),
        ("TIME '10:00'", "10:00:00"),
        ("'infinity'::TIMESTAMPTZ", "infinity"),
        ("'-infinity'::DATE", "-infinity"),
        ("NULL::TIMESTAMPTZ", None),
        ("'a'::ENUM('a')", "a"),
        ("NULL", None),
    ],
)
def test_sql_prints_any_type(run, ask, jobs, expression, expected):
    query = f'SELECT {expression} AS "^x$"'
    assert ask("sql g", query) == [{"^x$": expected}]
    assert run("sql g", query).out.splitlines()[0] == "^x$"


def test_sql_with_no_rows_or_no_result(run, ask, jobs):
    assert run("sql g", "SELECT entity FROM timeline LIMIT 0").out == "entity\n"
    assert ask("sql g", "FROM timeline LIMIT 0") == ask("sql g", "CREATE TABLE t(x INT)") == []


@pytest.mark.parametrize("query", ["SELEC", "SELECT ?", "SELECT union_value(a := 1)", "'\udcff'"])
def test_sql_mistakes(ask, jobs, query):
    assert ask("sql g", query, code=1)["message"]


def test_output_is_never_cut_short(run, ask, jobs):
    query = "SELECT range AS n, if(n = 7, repeat('x', 5000), '') AS text FROM range(60000)"
    lines = run("sql g", query).out.splitlines()
    assert len(lines) == 60_001 and lines[8].endswith("x" * 5000)
    assert len(ask("sql g", query)) == 60_000


def test_control_characters_are_escaped(run, jobs):
    text = "a\x1b[2J\n\x9b\u202eé"
    jobs.add({"value": text}, entity="x", relation="note", at=2020, edge=False, source="s")
    assert r"a\x1b[2J\n\x9b\u202eé" in run("resolve g x note").out
    document = run("resolve g x note --json").out
    assert document.strip().isprintable() and json.loads(document)["held"][0]["value"] == text
    assert "\x1b" not in run("check", "no\x1b", code=1).err


def test_a_printed_receipt_verifies_until_it_is_altered(run, ask, jobs, here):
    printed = run("erase g ann --reason request").out
    (here / "r.json").write_text(printed)
    assert ask("check g --receipt r.json") == {"assertions": 1, "receipt_verified": True}
    (here / "r.json").write_text(printed.replace("request", "whim"))
    assert "NOT" in run("check g --receipt r.json", code=4).out


@pytest.mark.parametrize("change", [lambda _: "{", lambda _: [1], lambda r: r | {"ids": [{}, 1]}])
def test_a_file_that_is_no_receipt(run, ask, jobs, here, change):
    content = change(ask("erase g ann --reason request"))
    (here / "r.json").write_text(content if isinstance(content, str) else json.dumps(content))
    assert "not a receipt" in run("check g --receipt r.json", code=1).err


def test_erase_saves_its_receipt(ask, jobs, here):
    receipt = ask("erase g ann --reason request --receipt r.json")
    assert json.loads((here / "r.json").read_text()) == receipt and jobs.verify(receipt)


@pytest.mark.parametrize("words", ["ann --receipt jobs.csv", "ann --receipt a/r", "cy --receipt r"])
def test_nothing_is_erased_without_a_place_for_the_receipt(run, jobs, here, words):
    run(f"erase g {words} --reason request", code=1)
    assert jobs.check() == 3
    assert names(here) == ["g", "jobs.csv"] and (here / "jobs.csv").read_text() == JOBS


def test_a_receipt_that_cannot_be_saved_is_printed(run, jobs, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("tagkit.cli.trust.write_durably", full_disk)
    printed = run("erase g ann --reason request --receipt r.json", code=1)
    assert jobs.verify(json.loads(printed.out)) and "was erased" in printed.err


def test_check_finds_damage(run, jobs, here):
    assert run("check g").out == "3 assertions are intact\n"
    (segment,) = (here / "g" / "segments").iterdir()
    segment.write_bytes(segment.read_bytes()[::-1])
    assert segment.name in run("check g", code=4).err


@pytest.mark.slow
def test_evaluate(run, ask, here):
    metrics = ask("evaluate --scale 0.002 --clock replay --out results")
    assert metrics == json.loads((here / "results" / "metrics.json").read_text())
    assert metrics["clock"] == "replay"
    assert "Hits@1" in run("evaluate --scale 0.002").out
    for words in ("none.zip --split valid", "--scale nan", "--scale -1"):
        assert "error" in run(f"evaluate {words}", code=1).err
