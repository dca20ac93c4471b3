import random
import subprocess
import sys
from io import StringIO
from itertools import combinations

import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib.colors import to_rgb
from matplotlib.text import Text

import tagkit
from tagkit import plot
from tagkit._display.text import fitted
from tagkit._model.instants import micros
from tagkit._model.iso import DAY

COLUMNS = ["entity", "relation", "value", "edge", "at", "until"]


def graph_of(*rows):
    graph = tagkit.Graph()
    graph.add([dict(zip(COLUMNS, row, strict=False)) for row in rows], source="test")
    return graph


def texts(chart):
    chart.draw_without_rendering()
    return [text.get_text() for text in chart.findobj(Text) if text.get_visible()]


def row_names(chart, panel=0):
    return [label.get_text() for label in chart.axes[panel].get_yticklabels()]


def time_marks(chart):
    chart.draw_without_rendering()
    return [label.get_text() for label in chart.axes[0].get_xticklabels()]


def corners(chart):
    return [shape.vertices for shape in chart.axes[0].collections[0].get_paths()]


def day(instant):
    return micros(instant) / DAY


def every_picture(graph, entity, relation, other, view=None):
    view = view or graph.at(2020)
    return [
        plot.history(graph, entity),
        plot.plane(graph, entity, relation),
        plot.walk(view.expand(entity, 2, direction="both")),
        plot.path(view.path(entity, other, direction="both")),
        plot.communities(view),
        plot.diff(graph.at(1990), view),
        plot.series(graph.series("degree", 2018, 2020, entities=[entity, other]), labels=view),
        plot.sources(graph, entity, relation),
        plot.matches(graph.match("(a)-[]->(b)"), labels=view),
    ]


@pytest.mark.slow
def test_matplotlib_is_imported_on_demand_and_pyplot_never():
    code = (
        "import sys, tagkit; print('matplotlib' in sys.modules);"
        "tagkit.plot.path(None)._repr_png_(); print('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"False", b"False"]


@pytest.mark.slow
def test_pictures_render_and_leave_global_state_alone(staff):
    before = matplotlib.rcParams.copy(), random.getstate()
    for chart in every_picture(staff, "ann", "works_at", "bob"):
        assert chart._repr_png_()[0].startswith(b"\x89PNG")
    assert (matplotlib.rcParams.copy(), random.getstate()) == before


@pytest.mark.parametrize("odd", [r"$\nosuch{$", "_x.y $a$ $b$", "^'q' \\$.*$"])
def test_text_stays_text(odd):
    graph = graph_of((odd, odd, "b", True, 2000), (odd, odd, "c", True, 2000))
    for chart in every_picture(graph, odd, odd, "b"):
        svg = StringIO()
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            chart.savefig(svg, format="svg")
        assert any(odd in line for line in svg.getvalue().splitlines() if "<text" in line)


def test_long_keys_are_cut_and_stay_distinct():
    first, second, third = ("W" * 500 + end for end in "123")
    graph = graph_of((first, "R" * 128, second, True, 2000), (first, "R" * 128, third, True, 2000))
    for chart in every_picture(graph, first, "R" * 128, second):
        assert (
            max(len(line) for text in texts(chart) for line in text.split("\n") if "WW" in line)
            < 80
        )
    assert [name[-1] for name in row_names(plot.history(graph, first))] == ["2", "3"]


@pytest.mark.filterwarnings("ignore:No row names")
def test_empty_results_say_so(graph):
    view = graph.at()
    charts = {
        "Nothing holds at any time": plot.history(graph, "x"),
        "Nothing holds at any point": plot.plane(graph, "x", "r"),
        "No root is visible": plot.walk(view.expand("x", 1)),
        "No path": plot.path(None),
        "No source has a value": plot.sources(graph, "x", "r"),
        "No matches": plot.matches(view.match("(a)-[]->(b)")),
        "There are none": plot.communities(view),
        "No changes": plot.diff(view, view),
        "no values": plot.series(graph.series("count", 2000, 2002, by="relation")),
    }
    for words, chart in charts.items():
        assert words in " ".join(texts(chart))


def test_history_draws_each_interval_and_points_an_open_end(staff):
    chart = plot.history(staff, "ann")
    closed, still_open = corners(chart)
    assert row_names(chart) == ["works_at: acme", "works_at: globex"]
    assert set(closed[:, 0]) == {day(2015), day(2021)}
    assert (
        day(2021) == still_open[0, 0] < day(staff.at().as_of) < still_open[1, 0] < still_open[2, 0]
    )


def test_history_as_known_earlier(staff):
    staff.end("ann", "works_at", "acme", 2016, source="audit")
    ends = [corners(plot.history(staff, "ann", as_known=known))[0][1, 0] for known in (2025, None)]
    assert ends == [day(2021), day(2016)]


@pytest.mark.parametrize(
    ("at", "until", "mark"),
    [
        ("-0431", "-0404", "-420"),
        ("-0003", "0004", "0"),
        ("0001", "0001-06", "0001-03"),
        ("-0043-03-10", "-0043-03-15", "-0043-03-12"),
        ("1970", "1970-01-01T00:00:04", "1970-01-01\n00:00:02"),
        ("-9998", "9998", "5000"),
    ],
)
def test_time_axis(at, until, mark):
    assert mark in time_marks(plot.history(graph_of(("a", "r", "v", False, at, until)), "a"))


def test_labels_are_those_of_the_point():
    graph = graph_of(
        ("a", "r", "b", True, 2000, 2005),
        ("a", "note", "b", False, 2000, 2005),
        ("b", "label", "Old", False, 2000),
        ("b", "label", "New", False, 2010),
        ("c", "r", "b", True, 2000),
        ("relation:r", "label", "likes", False, 2000),
    )
    assert row_names(plot.history(graph, "a")) == ["note: b", "likes: Old"]
    assert row_names(plot.history(graph, "c")) == ["likes: New"]
    assert {"Old", "likes"} <= set(texts(plot.walk(graph.at(2001).expand("c", 1))))
    assert "New" in texts(plot.path(graph.at(2011).path("c", "b")))
    changes = texts(plot.diff(graph.at(2001), graph.at(2011)))
    assert {"\N{MINUS SIGN} Old (expired)", "\N{MINUS SIGN} b (expired)"} <= set(changes)


def test_a_label_learned_later_is_not_used(staff):
    staff.add({"entity": "acme", "value": "Acme"}, relation="label", edge=False, at=1, source="s")
    assert row_names(plot.history(staff, "ann", as_known=2025))[0] == "works_at: acme"
    assert row_names(plot.history(staff, "ann"))[0] == "works_at: Acme"


def test_namesakes_are_told_apart():
    rows = [
        row for key in "bc" for row in [("a", "r", key, True, 1), (key, "label", "X", False, 1)]
    ]
    assert row_names(plot.history(graph_of(*rows), "a")) == ["r: X (b)", "r: X (c)"]


def test_plane_has_a_band_for_each_state_however_close(graph):
    graph.add(dict(zip(COLUMNS, ("a", "r", "v", False, 2000, 2010), strict=True)), source="s")
    graph.end("a", "r", "v", 2005, source="s")
    graph.withdraw("a", "r", "v", source="s")
    chart = plot.plane(graph, "a", "r")
    assert len(set(row_names(chart))) == 3
    bands = list(chart.axes[0].get_yticks())
    assert [tuple(shape[1]) for shape in corners(chart)] == [
        (day(2010), bands[0]),
        (day(2005), bands[1]),
    ]
    assert "1 of 3 states" in plot.plane(graph, "a", "r", limit=1).note


def test_plane_keeps_simultaneous_values_apart(staff):
    first, second = corners(plot.plane(staff, "acme", "works_at", direction="in"))
    assert first[:, 1].max() <= second[:, 1].min()


def test_arrows_point_as_filed(staff):
    view = staff.at(2019)
    walk, path = view.expand("ann", 2, direction="both"), view.path("ann", "bob", direction="both")
    for chart in (plot.walk(walk), plot.path(path)):
        arrows = [text.arrowprops for text in chart.axes[0].texts if not text.get_text()]
        assert [arrow["arrowstyle"] for arrow in arrows] == ["-|>", "<|-"]


def test_a_walk_or_a_path_of_one_entity(staff):
    assert "acme" in texts(plot.walk(staff.at().expand("acme", 2)))
    assert "acme" in texts(plot.path(staff.at().path("acme", "acme")))


@pytest.mark.slow
def test_large_results_say_what_is_left_out():
    graph = graph_of(("hub", "r", "z", True, 2000), ("z", "r", "beyond", True, 2000))
    leaves = pl.select(value=pl.format("n{}", pl.int_range(20_000)))
    graph.add(leaves, entity="hub", relation="r", edge=True, at=2000, source="s")
    notes = [chart.note for chart in every_picture(graph, "hub", "r", "z")]
    assert "30 of 20,001 values" in notes[0]
    assert "8 of 20,001 values" in notes[1]
    assert "40 of 1,001 entities" in notes[2]
    assert "budget" in notes[2]
    assert "14 of 20,001 of their members" in notes[4]
    assert "12 of 20,002 changes" in notes[5]
    assert "16 of 20,002 matches" in notes[8]


def test_a_hub_does_not_crowd_out_other_branches():
    crowd = [("a", "r", f"n{number}", True, 1) for number in range(50)]
    graph = graph_of(*crowd, *((*ends, True, 1) for ends in ["xra", "xrb", "brc"]))
    assert "c" in texts(plot.walk(graph.at().expand("x", 2), limit=8))


def test_communities_of_another_view_are_refused(staff):
    with pytest.raises(tagkit.InputError, match="view that they were found in"):
        plot.communities(tagkit.Graph().at(), staff.at(2019).communities())


def test_series_draws_its_values(staff):
    (line,) = plot.series(staff.series("count", 2017, 2019, relations="works_at")).axes[0].lines
    assert line.get_xydata().tolist() == [[day(2017), 1], [day(2018), 2], [day(2019), 2]]


def test_series_of_a_function_with_odd_column_names(staff):
    frame = staff.series(lambda view: {"^a.*$": 1, "*": 2.5, "b": None}, 2019, 2019)
    assert [list(line.get_ydata()) for line in plot.series(frame).axes[0].lines] == [[2.5], [1]]


def test_a_long_series_keeps_its_peak():
    values = np.zeros(200_000)
    values[123_457] = 9
    instants = pl.Series(np.arange(len(values)) * DAY).cast(pl.Datetime("us", "UTC"))
    chart = plot.series(pl.DataFrame({"as_of": instants, "n": values}))
    drawn = chart.axes[0].lines[0].get_ydata()
    assert (max(drawn), len(drawn) <= 4_000, "highest and lowest" in chart.note) == (9, True, True)


def test_names_are_wrapped_whole_and_never_made_alike():
    banks = [f"Royal Bank of {land} Holdings and Trust Group plc" for land in ("Skye", "Mull")]
    graph = graph_of(*(("a", "r", bank, True, 2000) for bank in banks))
    assert [name.replace("\n", " ") for name in row_names(plot.history(graph, "a"))] == [
        f"r: {bank}" for bank in sorted(banks)
    ]
    for chart in (plot.walk(graph.at().expand("a", 1)), plot.communities(graph.at())):
        assert set(banks) <= {text.replace("\n", " ") for text in texts(chart)}


@pytest.mark.parametrize(
    "names",
    [
        [f"{'x' * 200}{middle}{'y' * 200}" for middle in "abc"],
        ["a b", "a  b", "a\nb", "a b [1]"],
        [f"{'x' * 99}{one}{'y' * 99}{other}{'z' * 99}" for one in "ab" for other in "ab"],
    ],
)
def test_fitted_names_differ(names):
    shown = fitted(dict(enumerate(names)), 20, 2).values()
    assert len({" ".join(text.split()) for text in shown}) == len(names)
    assert all(text.count("\n") < 2 for text in shown)


def test_no_name_covers_another_or_a_node_or_leaves_the_page():
    long = [f"The Worshipful Company of Lantern Makers, chapter {number}" for number in range(12)]
    hops = [(long[number // 3], "r", long[number], True, 2000) for number in range(1, 12)]
    view = graph_of(*hops).at()
    ring = plot.communities(view)
    pictures = plot.walk(view.expand(long[0], 3)), plot.matches(view.match("(a)-[]->(b)-[]->(c)"))
    for chart in (*pictures, ring):
        chart.draw_without_rendering()
        frames = [text.get_window_extent() for text in chart.axes[0].texts if text.get_text()]
        assert not any(one.overlaps(other) for one, other in combinations(frames, 2))
        assert all(frame.x0 >= 0 and frame.x1 <= chart.bbox.x1 for frame in frames)
    nodes = np.concatenate([dots.get_offsets() for dots in ring.axes[0].collections[1::2]])
    places = ring.axes[0].transData.transform(nodes)
    assert len(places) == 12
    assert not any(frame.padded(4).count_contains(places) for frame in frames)


@pytest.mark.parametrize("steps", [1, 2, 5_000])
def test_each_of_some_equal_lines_shows(steps):
    days = pl.int_range(steps, eager=True)
    chart = plot.series(pl.DataFrame({"as_of": days.cast(pl.Date), "a": 5, "b": 5, "c": 5}))
    chart.axes[0].get_legend().remove()
    chart.canvas.draw()
    pixels = np.asarray(chart.canvas.buffer_rgba())[..., :3] / 255
    for line in chart.axes[0].lines:
        assert set(line.get_ydata()) == {5}
        matching = (abs(pixels - to_rgb(line.get_color())) < 0.05).all(2)
        assert matching.sum() > (5 if steps == 1 else 200)


def test_a_missing_step_is_a_gap_and_label_columns_name_lines():
    rows = [
        ("a", "r", "b", True, 2000, 2001),
        ("a", "r", "b", True, 2002),
        ("c", "r", "d", True, 2000),
    ]
    graph = graph_of(*rows, ("a", "label", "Ann", False, "always"))
    chart = plot.series(graph.series("degree", 2000, 2002, direction="out", labels=True))
    assert np.isnan(chart.axes[0].lines[0].get_ydata()).tolist() == [False, True, False]
    assert [text.get_text() for text in chart.axes[0].get_legend().texts] == ["Ann", "c"]


def test_a_fact_with_no_start_does_not_stretch_the_axis():
    graph = graph_of(("a", "r", "b", True, "always"), ("a", "r", "c", True, 2010))
    charts = plot.history(graph, "a"), plot.plane(graph, "a", "r"), plot.sources(graph, "a", "r")
    for chart in (*charts, plot.matches(graph.match("(a)-[]->(b)"))):
        assert day(2005) < chart.axes[-1].get_xlim()[0] < day(2010)
    pointed = corners(charts[0])[0]
    assert pointed[5, 0] < pointed[0, 0] < day(2010)


def test_events_in_a_window(graph):
    days = {"value": ["b", "b", "c"], "at": ["2020-03-01", "2020-03-05", "2020-03-09"]}
    graph.add(days, entity="a", relation="r", edge=True, event=True, source="diary")
    charts = every_picture(graph, "a", "r", "b", graph.during("2020-03"))
    assert all("From 2020-03-01 until 2020-04-01" in chart.note for chart in charts[2:6])
    assert [len(corners(charts[number])) for number in (0, 1, 7)] == [3, 3, 6]
    assert row_names(plot.history(graph, "a", limit=1)) == ["r: b"]


def test_sources_have_a_row_each_above_the_answer(staff):
    staff.end("bob", "works_at", "acme", 2022, source="audit")
    chart = plot.sources(staff, "bob", "works_at")
    assert row_names(chart) == ["audit", "hr", "→ all together"]
    assert [shape[1, 0] == day(2022) for shape in corners(chart)] == [True, False, True]
    (shaded,) = chart.axes[0].collections[1].get_paths()
    assert shaded.vertices[:, 0].min() == day(2022)
    trusted = plot.sources(staff.using(prefer=["hr"]), "bob", "works_at")
    assert [shape[1, 0] == day(2022) for shape in corners(trusted)] == [True, False, False]
    earlier = plot.sources(staff, "bob", "works_at", as_known=2025)
    assert (row_names(earlier)[:-1], "disagree" in earlier.note) == (["hr"], False)


def test_matches_leave_out_ids_and_draw_times(staff):
    rows = staff.match("(x)-[job:works_at]->(firm)<-[:works_at]-(y)", bind={"x": "ann"})
    network, bars = plot.matches(rows).axes
    names = [text.get_text() for text in network.texts if text.get_text()]
    assert names == ["x", "ann", "firm", "acme", "y", "bob"]
    assert set(bars.collections[0].get_paths()[0].vertices[:, 0]) == {day(2018), day(2021)}
    assert "acme" not in texts(plot.matches(rows, ["x", "y"]))


def test_evaluation_says_that_generated_data_is_no_score():
    chart = plot.evaluation(tagkit.evaluate(scale=0.001))
    assert "not a CronQuestions score" in " ".join(" ".join(texts(chart)).split())
    assert {bar.get_width() for bar in chart.axes[0].patches} == {1}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda graph: plot.history(graph.at(), "ann"), "graph must be of type Graph; got View"),
        (lambda graph: plot.history(graph, "ann", limit=0), "limit must be"),
        (lambda graph: plot.plane(graph, "ann", "city", direction="both"), "direction must be"),
        (lambda graph: plot.walk(graph.at().neighbors("ann")), "of type Expansion"),
        (lambda graph: plot.matches(graph.series()), "need a column of keys"),
        (lambda graph: plot.matches(graph.assertions(), ["who"]), "each of nodes must be"),
        (lambda graph: plot.series(graph.assertions()), "starts with a column of instants"),
        (lambda graph: plot.series(graph.series(), "nope"), "y must be one of None, 'count'"),
        (lambda graph: plot.series(graph.series(by="relation").drop("relation")), "by="),
    ],
)
def test_mistakes_are_named(staff, call, message):
    with pytest.raises(tagkit.InputError, match=message):
        call(staff)
