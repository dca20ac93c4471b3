import pytest

from tagkit._model.keys import fold_key


@pytest.mark.parametrize("gap", ["\n", "\r\n", " \n  ", "\t", "\x85"])
def test_a_line_break_parts_two_words(gap):
    assert fold_key(f"{gap}Acme{gap}Hold\0ings{gap}") == "Acme Holdings"
