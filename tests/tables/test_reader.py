from fractions import Fraction

import pytest

from bvsym.cli.main import main
from bvsym.errors import InputError
from bvsym.problem import FixedDesign
from bvsym.tables import TableFormat, normalize_numbers, parse_table, read_table

CSV = "área,town,price\n61.5,York,931\n115.6,Bath,1902.1\n55,York,710.2\n"
SEMICOLON_CSV = CSV.replace(",", ";").replace(".", ",")


def get_values(table):
    return {
        name: [
            float(number) if number else cell.text
            for cell, number in zip(cells, normalize_numbers(table, name), strict=True)
        ]
        for name, cells in table.columns.items()
    }


EXPECTED = {"área": [61.5, 115.6, 55], "town": ["York", "Bath", "York"], "price": [931, 1902.1, 710.2]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_read_table_is_independent_of_encoding_and_newline(tmp_path, encoding, newline):
    (tmp_path / "data.csv").write_text(CSV, encoding=encoding, newline=newline)
    assert get_values(read_table(tmp_path / "data.csv")) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        SEMICOLON_CSV,
        SEMICOLON_CSV.replace("1902", "1.902"),
        SEMICOLON_CSV.replace("1902", "1\xa0902"),
        "sep=;\n" + SEMICOLON_CSV,
        "Prices, 2024\n\n" + SEMICOLON_CSV,
        "Prices,,\n,,\n" + CSV,
        "Exported,2024-01-01\nRows,3\n" + CSV,
        "Size,,Value\n" + CSV,
        "# source: a, b, c\n#note\n" + CSV + "# end\n",
        "# " + CSV,
        "\n" + CSV.replace("\n", ",\n") + ",,,\n",
        CSV.replace("1\n", "1,\n"),
        CSV.replace(",", "\t"),
        CSV.replace(",", " | "),
        CSV.replace(",", ", ").replace("York", '"York" '),
        CSV.replace("1902.1", '"$1,902.10"'),
        CSV.replace("55", "5.5E+01").replace("61.5", "6150%"),
        "".join(f"{index},{line}\n" for index, line in zip(["", 0, 1, 2], CSV.splitlines(), strict=True)),
    ],
)
def test_parse_table_dialects_give_same_values(text):
    assert get_values(parse_table(text, "data.csv")) == EXPECTED


def test_comma_in_header_of_semicolon_file_is_not_separator():
    table = parse_table("area, m2;price\n61,5;931\n115,6;1902\n", "data.csv")
    assert get_values(table) == {"area, m2": [61.5, 115.6], "price": [931, 1902]}


@pytest.mark.parametrize(
    ("text", "message", "settings", "expected"),
    [
        ("dose\n0,5\n2,25\n", "--decimal ,", {"decimal": ","}, [[0.5], [2.25]]),
        ("0,5\n2\n", "--decimal ,", {"decimal": ","}, [[0.5], [2]]),
        ("title\n0,5\n2,25\n", "--separator ,", {"separator": ","}, [[0, 5], [2, 25]]),
        (
            "a;b\n1;828\n2;1.061\n",
            r"x.csv:3: column 'b': '1.061' is ambiguous",
            {"decimal": ","},
            [[1, 828], [2, 1061]],
        ),
        ("a,b\n1,828\n2,1.125\n", "--decimal", {"decimal": "."}, [[1, 828], [2, 1.125]]),
        ('a,b\n1,"1,125"\n', "--decimal", {"decimal": "."}, [[1, 1125]]),
        ("0,1\n1,2\n", "--header", {"header": True}, [[1, 2]]),
        ("0,1\n1,2\n", "--header", {"header": False}, [[0, 1], [1, 2]]),
        ("x,2020\n1,2\n", "x.csv:1: 'x' is not a number", {"header": True}, [[1, 2]]),
        ("1.5  2\n 3 4\n", "is not a number", {"separator": "space"}, [[1.5, 2], [3, 4]]),
    ],
)
def test_ambiguous_design_raises_until_option_is_given(tmp_path, text, message, settings, expected):
    (tmp_path / "x.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        FixedDesign.parse(tmp_path / "x.csv")
    assert FixedDesign.parse(tmp_path / "x.csv", table_format=TableFormat(**settings)) == FixedDesign.parse(
        expected
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,1\n1.0,0.5\n1.0,1.5\n", [[1, 0.5], [1, 1.5]]),
        (",0,1\n0,1,2\n1,3,4\n", [[1, 2], [3, 4]]),
        ("0,5;1,5\n1;2\n", [[0.5, 1.5], [1, 2]]),
        ("1/3,−2/3\n1,2\n", [[Fraction(1, 3), Fraction(-2, 3)], [1, 2]]),
        ("1.125,2.250\n3.375,4.500\n", [[1.125, 2.25], [3.375, 4.5]]),
    ],
)
def test_design_keeps_exactly_its_data_rows(tmp_path, text, expected):
    (tmp_path / "x.csv").write_text(text, encoding="utf-8")
    assert FixedDesign.parse(tmp_path / "x.csv") == FixedDesign.parse(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("x,y\n", "no rows under the header"),
        ("x,y\n1,2\n1,2,3\n4,5\n", "data.csv:3: 3 cells"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "data.csv:2: 4 cells"),
        ("y,y\n1,2\n", "two columns"),
        ("x,,y\n1,2,3\n", "column 2 has no name"),
        ('x,y\n1,"a\n2,b\n', "data.csv:2: invalid quoting"),
        ("x;y\n1,5;1\n2.5;1\n", "data.csv:3: column 'x': '2.5' has a different decimal mark"),
        ("x,y\na,1\nb,2\nTotal,3\n", "data.csv:4: 'Total' marks a summary row"),
    ],
)
def test_parse_table_invalid_text_raises_with_position(text, message):
    with pytest.raises(InputError, match=message):
        get_values(parse_table(text, "data.csv"))


def test_command_passes_table_options(tmp_path, capsys):
    (tmp_path / "x.csv").write_text("dose\n0,5\n1,5\n")
    assert main(["exact", "--design", str(tmp_path / "x.csv"), "--decimal", ","]) == 0
    assert "2 rows and 1 column" in capsys.readouterr().out
