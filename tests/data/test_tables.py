import csv

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit.data import DataError, read_table, tables, write_table
from tests.data.helpers import write

FORMATS = ["csv", "tsv", "jsonl", "parquet", "xlsx"]
CLEAN = [{"id": "007", "text": "a, b; c"}, {"id": "8", "text": "NA"}]
AWKWARD = [
    "None",
    "NA",
    "null",
    "nan",
    "007",
    "1e5",
    "=1+1",
    "'=1+1",
    "+x",
    "-5",
    "- a",
    "@a",
    'a "b"\nc',
    "é|<b>",
    "#N/A",
]


@pytest.mark.parametrize("expect", [(), ("id",)])
@pytest.mark.parametrize(
    "text",
    [
        'id,text\n007,"a, b; c"\n8,NA\n',
        '\ufeffid;text\r\n007;"a, b; c"\r\n8;NA\r\n',
        'sep=;\nid;text\n007;"a, b; c"\n8;NA',
        "id\ttext\r007\ta, b; c\r8\tNA\r",
        'Our export,\n,\n\nid,text\n\n007,"a, b; c"\n,\n8,NA\n,\n',
        ' id , text\n007, "a, b; c"\n8 , NA \n',
        ',id,text,,\n0,007,"a, b; c",,\n1,8,NA,,\n',
        'id,text\n007,"a, b; c"\nid,text\n8,NA\n',
    ],
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(tmp_path, text, expect):
    assert read_table(write(tmp_path / "a.csv", text), expect=expect).to_dict("records") == CLEAN


def test_the_index_is_the_row_that_a_spreadsheet_shows(tmp_path):
    assert list(read_table(write(tmp_path / "a.csv", 'Title\n\na,b\n1,"x\ny"\n\n2,z\n')).index) == [4, 6]


@pytest.mark.parametrize("suffix", FORMATS)
def test_text_survives_a_round_trip(tmp_path, suffix):
    write_table(pd.DataFrame({"=name": AWKWARD}), tmp_path / f"a.{suffix}")
    assert read_table(tmp_path / f"a.{suffix}")["=name"].tolist() == AWKWARD


@given(st.lists(st.text("'=+-@\",;|\t\r\n 1a", max_size=6).map(str.strip), min_size=1, max_size=4))
def test_any_text_survives_csv(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    write_table(pd.DataFrame({"id": "x", "text": cells}), path)
    assert read_table(path)["text"].tolist() == cells


def test_no_cell_becomes_a_formula(tmp_path):
    frame = pd.DataFrame({"text": ["=1+1", " @a", "-2+3", "\x07"], "gap": [-1.5, None, 2, 3]})
    write_table(frame, tmp_path / "a.csv")
    write_table(frame, tmp_path / "a.xlsx")
    rows = list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))
    assert rows[1:4] == [["'=1+1", "-1.5"], ["' @a", ""], ["'-2+3", "2.0"]]
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert [cell.data_type for cell in sheet["A"]] == ["s"] * 5
    assert [cell.value for cell in sheet["B"]] == ["gap", -1.5, None, 2, 3]


def test_typed_cells_become_text_and_lists_are_spread(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"age": 25.0, "caption": ["a", "b"]}\n\n{"age": null, "ok": true}\n')
    assert read_table(path).to_dict("index") == {
        1: {"age": "25", "caption_0": "a", "caption_1": "b", "ok": ""},
        3: {"age": "", "caption_0": "", "caption_1": "", "ok": "True"},
    }


def test_the_sheet_with_the_table_is_found_and_two_are_ambiguous(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me", "first"])
    for row in (["Faces"], [], [None, "Image", "Age"], [None, "a.png", 31]):
        (book["men"] if "men" in book else book.create_sheet("men")).append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx", expect=["image"]).to_dict("index") == {4: {"Image": "a.png", "Age": "31"}}
    book.create_sheet("women").append(["image"])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(DataError, match="men, women"):
        read_table(tmp_path / "a.xlsx", expect=["image"])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", "a,b\n1,é".encode("cp1252"), "row 2: this is not UTF-8"),
        ("a.csv", "a,b\n1,2".encode("utf-16"), "not UTF-8"),
        ("a.csv", b'a,b\n1,"x\n2,y\n', "row 2: a quotation mark"),
        ("a.csv", b"a,b\n1,2\n1,x, y\n", "row 3: there are more cells"),
        ("a.csv", b"a,a\n1,2\n", "'a' 2 times"),
        ("a.jsonl", b'{"a": 1}\n{"a":\n[1]\n', r"(?s)row 2: expected one JSON object.*row 3"),
        ("a.jsonl", b"[" * 100_000, "too deep"),
        ("a.xlsx", b"a,b", "not a readable xlsx"),
        ("a.parquet", b"a,b", "not a readable Parquet"),
        ("a.xls", b"a,b", "Save it as"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_names_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=cause):
        read_table(tmp_path / name)


def test_limits(tmp_path, monkeypatch):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(tables.MAX_TABLE_BYTES + 1)
    with pytest.raises(DataError, match="limit of 500 MB"):
        read_table(tmp_path / "big.csv")
    monkeypatch.setattr(tables, "MAX_ROWS", 2)
    with pytest.raises(DataError, match="limit of 2 rows"):
        read_table(write(tmp_path / "long.csv", "a\n1\n2\n"))


def test_known_columns_are_respelled_and_a_repeated_one_is_not_guessed(tmp_path):
    path = tmp_path / "result.csv"
    path.write_text("Image ID,Judge-Score,note\n1,0.5,x\n")
    assert list(tables.read_columns(path, ["image_id"], ["judge_score", "question"])) == [
        "image_id",
        "judge_score",
        "note",
    ]
    path.write_text("image_id,judge_score,Judge Score\n1,0.5,1\n")
    with pytest.raises(DataError, match="one column each for: judge_score"):
        tables.read_columns(path, ["image_id"], ["judge_score"])
