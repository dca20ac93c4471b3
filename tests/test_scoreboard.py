import pytest

from benchmarks.__main__ import PAGE, PARTS
from benchmarks.tables import with_table


@pytest.mark.parametrize("before", ["", "| old |\n"])
def test_a_table_replaces_only_its_own_place(before):
    rest = "<!-- end -->\n\ntext\n\n<!-- b -->\n<!-- end -->\n"
    assert (
        with_table(f"<!-- a -->\n{before}{rest}", "a", "| new |") == f"<!-- a -->\n| new |\n{rest}"
    )


@pytest.mark.parametrize("part", PARTS)
def test_the_page_has_one_table_for_each_part(part):
    table = PAGE.read_text("utf-8").partition(f"<!-- {part} -->")[2].partition("<!-- end -->")[0]
    assert table.count("\n| --- ") == 1
