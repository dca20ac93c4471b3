import pytest

from tagkit._model.instants import spell
from tagkit._readers import read
from tagkit.errors import InputError

FIXED = {"entity": "ann", "relation": "knows", "value": "bob", "edge": True, "source": "hr"}


def period(cell, **options):
    rows = read({"at": cell, "through": cell}, **FIXED, **options).rows
    return tuple(rows[name].to_physical().item() for name in ("at", "until"))


DAY = ("2020-03-14", "2020-03-15")
MONTH = ("2020-03-01", "2020-04-01")
YEAR = ("2020-01-01", "2021-01-01")
DAYS = ["2020/03/14", "2020.3.14", "14.03.2020", "3/14/2020", "14-03-2020", "14 March 2020"]
DAYS += ["14-Mar-2020", "14MAR2020", "March 14th, 2020", "Sat, Mar. 14 2020", "2020-Mar-14"]


@pytest.mark.parametrize(
    ("cell", "options", "expected"),
    [
        *((cell, {}, DAY) for cell in DAYS),
        *(
            (cell, {}, MONTH)
            for cell in ("March 2020", "2020, March", "+2020-03-00T00:00:00Z", "03/2020", "2020/03")
        ),
        ("2020.0", {}, YEAR),
        ("+00000002020-00-00T00:00:00Z", {}, YEAR),
        ("2020, March 14", {}, DAY),
        ("+2020-03-14T00:00:00Z", {}, DAY),
        (42442, {"date_format": "excel_1904"}, DAY),
        ("3/14/2020 12:05 AM", {}, ("2020-03-14T00:05:00Z", "2020-03-14T00:06:00Z")),
        ("Mar 14, 2020, 1:05:06 p.m.", {}, ("2020-03-14T13:05:06Z", "2020-03-14T13:05:07Z")),
        ("Sat, 14 Mar 2020 13:05:06 +0100", {}, ("2020-03-14T12:05:06Z", "2020-03-14T12:05:07Z")),
        ("03/04/2020", {"dayfirst": True}, ("2020-04-03", "2020-04-04")),
        ("03/04/2020", {"dayfirst": False}, ("2020-03-04", "2020-03-05")),
        ("14/03/20", {"date_format": "%d/%m/%y"}, DAY),
        ("2020-03-14", {"date_format": "%d/%m/%Y"}, DAY),
        ("Mar-20", {"date_format": "%b-%y"}, MONTH),
        ("FY2020", {"date_format": "FY%Y"}, YEAR),
        (20200314, {"date_format": "%Y%m%d"}, DAY),
        (202003, {"date_format": {"at": "%Y%m", "through": "%Y%m"}}, MONTH),
        (2020031405, {"date_format": "%Y%m%d%H"}, ("2020-03-14T05:00:00Z", "2020-03-14T06:00:00Z")),
        (43904, {"date_format": "excel"}, DAY),
        (0, {"date_format": "unix"}, ("1970-01-01", "1970-01-02")),
        (1584144000000, {"date_format": "unix_ms"}, DAY),
    ],
)
def test_spellings_keep_their_precision(cell, options, expected):
    assert tuple(map(spell, period(cell, **options))) == expected


def test_one_date_settles_the_order_for_every_column():
    rows = read({"at": "03/04/2020", "until": "25/12/2020"}, **FIXED).rows
    assert spell(rows["at"].to_physical().item()) == "2020-04-03"


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["03/04/2020"], "'03/04/2020' could have the day or the month first.*dayfirst="),
        (["13/04/2020", "04/13/2020"], "has the day first and '04/13/2020' the month"),
        (["03/04/20"], "no century.*date_format="),
        (["03-04-20"], "no century"),
        (["Mar-20"], "no century"),
        ([1998, 20200304], "at holds 20200304, a number that is not a year.*date_format="),
        (["20200304"], "not a year"),
        ([43904.5], "not a year"),
    ],
)
def test_ambiguity_is_an_error(cells, message):
    with pytest.raises(InputError, match=message):
        read({"at": cells}, **FIXED)


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("31/02/2020", {}),
        ("04/13/2020", {"dayfirst": True}),
        ("03/04/20", {"date_format": "%d/%m/%Y"}),
        ("2020-03-14 10:00 EST", {}),
        (20200304, {"date_format": "%Y"}),
        (1998.5, {}),
    ],
)
def test_junk_is_a_fault(cell, options):
    assert read({"at": cell}, **FIXED, **options).rows["fault"].item() == "at is not a date"


def test_a_format_that_cannot_be_used():
    with pytest.raises(InputError, match="date_format must be a layout"):
        period("03/04/2020", date_format="dd/mm/yyyy")
