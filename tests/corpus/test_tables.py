import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bpe_studio import limits
from bpe_studio.errors import BpeError
from tests.corpus.reading import DOCUMENTS, read, read_all, refusal, write

# Enough rows pass those from which the layout is found.
short_and_long = pytest.mark.parametrize("repeats", [1, 150])


def table(rows, **dialect):
    output = io.StringIO()
    csv.writer(output, **dialect).writerows(rows)
    return output.getvalue()


def numbered(texts, name="text"):
    return [["id", name], *enumerate(texts)]


SAVED = {
    "plain": lambda rows, _: table(rows),
    "mark": lambda rows, _: "\ufeff" + table(rows),
    "utf-16 with tabs": lambda rows, _: table(rows, delimiter="\t").encode("utf-16"),
    "semicolons": lambda rows, _: table(rows, delimiter=";"),
    "bars": lambda rows, _: table(rows, delimiter="|"),
    "all quoted": lambda rows, _: table(rows, quoting=csv.QUOTE_ALL, lineterminator="\n"),
    "cr": lambda rows, _: table(rows, quoting=csv.QUOTE_ALL, lineterminator="\r"),
    "doubled cr": lambda rows, _: table(rows, lineterminator="\r\r\n"),
    "no last line end": lambda rows, _: table(rows).removesuffix("\r\n"),
    "title": lambda rows, _: "Customer reviews\n" + table(rows),
    "title with a comma": lambda rows, _: "Reviews, March\n\n" + table(rows, delimiter=";"),
    "padded title": lambda rows, _: table([["Reviews", ""], ["", ""], *rows]),
    "separator hint": lambda rows, _: "sep=;\r\n" + table(rows, delimiter=";"),
    "blank rows": lambda rows, _: "\n" + table(x for row in rows for x in (row, [], ["", ""])),
    "trailing separator": lambda rows, _: table([rows[0], *([*row, ""] for row in rows[1:])]),
    "empty columns": lambda rows, _: table([*row, "", ""] for row in rows),
    "index column": lambda rows, name: table([["", name], *rows[1:]]),
    "spaced header": lambda rows, name: table([[" id ", f"{name} "], *rows[1:]]),
    "joined files": lambda rows, _: table([*rows[:3], rows[0], *rows[3:]]),
    "text first": lambda rows, _: table(row[::-1] for row in rows),
    "one column": lambda rows, _: table(row[1:] for row in rows),
    "one column, semicolons": lambda rows, _: table((row[1:] for row in rows), delimiter=";"),
}


@short_and_long
@pytest.mark.parametrize("name", ["Text", "review"])
@pytest.mark.parametrize("way", SAVED)
def test_tables_as_people_save_them(tmp_path, way, name, repeats):
    content = SAVED[way](numbered(DOCUMENTS * repeats, name), name)
    # Only its name can show that a single column has a header.
    field = name if way.startswith("one column") and name != "Text" else None
    for file in ("a.CSV", "a.tsv"):
        assert read(write(tmp_path / file, content), field=field) == DOCUMENTS * repeats


@pytest.mark.parametrize(
    ("content", "documents"),
    [
        ("text\nHello, world\nBye, moon\n", ["Hello, world", "Bye, moon"]),
        ("text\nfirst, text, and more\ntext\n", ["first, text, and more", "text"]),
        ("My reviews\n\ntext\none\n   \ntwo\n", ["one", "two"]),
        ("Text\nid,text\n1,one\n", ["one"]),
        ("Text,\nid,text\n1,one\n", ["one"]),
        ("Reviews, March\nid,text\n1,one\n", ["one"]),
        ("Exported,2024-03-01\nid,text\n1,one\n", ["one"]),
        ('id, text\n1, "a, b"\n2, c\n', ["a, b", "c"]),
        ("id;text\n1;a, b, c\n2;d, e, f\n", ["a, b, c", "d, e, f"]),
        ("id,kind\n1,text\n2,image\n", ["text", "image"]),
        ('id,body\n1,"a\ntext\nb"\n2,"c;text;d"\n', ["a\ntext\nb", "c;text;d"]),
        ("when,ok,score,body\n2024-01-02 03:04,TRUE,-1.5e3,one\n", ["one"]),
        ("id,text\n1,007\n2,NA\n3,null\n4, \n", ["007", "NA", "null", " "]),
        ('id,text\n1,a 5" disk\n', ['a 5" disk']),
        ("id,text,,\n1,a\n2,b,,,,\n  \n3,c,\n4,d,,note\n", ["a", "b", "c", "d"]),
        ("id,text\n1,a\n\ufeffid,text\n2,b\n", ["a", "b"]),
        ("instruction,input,output\na,,c\nd,e,f\n", ["a\nc", "d\ne\nf"]),
        ("id,2023,text\n1,5,a\n", ["a"]),
        ("id,text\n", []),
        ("\n,,\n", []),
        ("", []),
    ],
)
def test_small_tables(tmp_path, content, documents):
    assert read(write(tmp_path / "a.csv", content)) == documents


@pytest.mark.parametrize("between", [0, 100_000])
@pytest.mark.parametrize(
    "later",
    [
        ['"Open to the end', 'and "closed"', '"Hi," she said'],
        ['"It begins here', "goes on", 'and ends here"'],
        ['"Never closed', "last"],
    ],
)
def test_tsv_may_hold_quotes_as_they_are(tmp_path, between, later):
    texts = ['"Hello"', *["filler"] * between, *later]
    content = "".join(f"{number}\t{text}\n" for number, text in numbered(texts))
    assert read(write(tmp_path / "a.tsv", content)) == texts


def test_quotes_that_span_the_lines_of_one_tsv_column_are_in_doubt(tmp_path):
    path = write(tmp_path / "a.tsv", 'text\n"one\ntwo"\n')
    assert "set format to csv if they join them" in refusal(path)
    assert read(path, format="csv") == ["one\ntwo"]


@pytest.mark.parametrize(
    ("content", "field", "documents"),
    [
        ('3\teng\t"Go, go\n4\tjpn\t行け"\n', 3, ['"Go, go', '行け"']),
        ("3\teng\tGo.\n4\tjpn\t行け\n", "3", ["Go.", "行け"]),
        ("Go.\tVa !\nHi.\tSalut.\n", [2, 1], ["Va !\nGo.", "Salut.\nHi."]),
        ('sep=;\n1;"a;b"\n2;c\n', 2, ["a;b", "c"]),
        ("今日は晴れ\n明日は雨\n", 1, ["今日は晴れ", "明日は雨"]),
        ("Hello, world\nBye, moon\n", 1, ["Hello, world", "Bye, moon"]),
        ("id,2023\n1,a\n", "2023", ["a"]),
        ("0,1\na,b\n", "1", ["b"]),
    ],
)
def test_columns_by_number(tmp_path, content, field, documents):
    for name in ("a.csv", "a.tsv"):
        assert read(write(tmp_path / name, content), field=field) == documents


def test_a_column_that_is_not_there(tmp_path):
    path = write(tmp_path / "a.tsv", "4\teng\tGo.\n5\teng\tHi.\n")
    for field in (4, "4"):
        assert "there is no column 4: most rows have 3" in refusal(path, field=field)
    assert "no text field 'text'" in refusal(write(path, "1\ta b\n2\ttext\n3\tc\n"), field="text")


def test_chats_written_as_strings_are_not_taken_for_text(tmp_path):
    path = write(tmp_path / "a.csv", table(numbered([str([{"content": "Hi"}])], "messages")))
    assert "holds records written as strings" in refusal(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("title,body\na,b\n", "'title' (1 bytes: 'a'), 'body' (1 bytes: 'b')"),
        ("id,score\n1,2\n", "'id', 'score'"),
        ("text,text\na,b\n", "more than one field named 'text'"),
        ("1,first row\n2,second row\n", "header row"),
        ("It has no header at all.\nSecond row\n", "header row"),
        ("good film\nbad acting\nno plot\n", "header row"),
        ("kind,body\ntext,hello\nimage,cat\n", "line 1: either this line or line 2"),
        ("word\ncat\ncontent\ndog\n", "line 1: either this line or line 3"),
        ("My export\nsentence\nHello there\n", "'My export' may be a header row or a record"),
        ("今日は晴れ\n明日は雨が降るでしょう\n", "header row"),
        ("sentence\nHello, world\nBye, moon\n", "header row"),
        ("one day\ntwo days\nthree days\nfour days\ntext\nfive\n", "header row"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(tmp_path, content, cause):
    message = refusal(write(tmp_path / "a.csv", content))
    assert cause in message and "field" in message and "format" not in message


def test_a_table_under_endless_blank_rows_is_not_taken_for_empty(tmp_path):
    assert "blank" in refusal(write(tmp_path / "a.csv", ("," * 999 + "\n") * 3000 + "text\na\n"))


def test_field_settles_it(tmp_path):
    path = write(tmp_path / "a.csv", "kind,body\ntext,hello\nimage,cat\n")
    assert read(path, field="Body") == ["hello", "cat"]
    assert "no text field 'txet': set field to one or more of 'kind'" in refusal(path, field="txet")
    write(path, "My export\nsentence\nHello there\n")
    assert read(path, field="sentence") == ["Hello there"]


@short_and_long
def test_blank_rows_and_empty_cells_are_counted(tmp_path, repeats):
    path = write(tmp_path / "a.csv", "id,text\n" + f'1,{"a" * 50}\n\n,\n2,\n3,""\n' * repeats)
    documents, skipped = read_all(path)
    assert (len(documents), skipped.records) == (repeats, 4 * repeats)


@pytest.mark.parametrize("repeats", [1, 9000])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"7,one, two", "2 columns, and this row 3"),
        (b"7", "2 columns, and this row 1"),
        (b'7,"never closed', "never closed"),
        (b'7,"Hi" she said', "ends inside its cell"),
        (b"caf\xe9,a", "not valid utf-8"),
    ],
)
def test_a_damaged_row_is_named_by_file_and_line(tmp_path, repeats, row, cause):
    good = table(numbered(DOCUMENTS * repeats)).replace("third\r", "third").encode()
    path = write(tmp_path / "a.csv", good + row + b"\n8,last\n")
    message = refusal(path)
    assert str(path) in message and cause in message
    assert f"line {len(good.splitlines()) + 1}" in message


@pytest.mark.parametrize("unit", ["wörd,", "wörd\n", 'wö"\n'])
def test_a_row_may_be_large_up_to_the_limit(tmp_path, monkeypatch, unit):
    texts = ["small", unit * 2_000_000, "small"]
    path = write(tmp_path / "a.csv", table(numbered(texts)))
    assert read(path) == texts
    unclosed = write(tmp_path / "b.csv", path.read_bytes().rpartition(b'"')[0])
    assert "line 3: a quote is never closed" in refusal(unclosed)
    monkeypatch.setattr(limits, "RECORD_BYTES", 9 * limits.MIB)
    message = refusal(path)
    assert "line 3: " in message and "limit of 9 MiB" in message


CELLS = st.text('a ,;\t"\r\n\0é\ufeff', max_size=6).filter(lambda text: text.strip(" \t"))


@settings(max_examples=50)
@given(st.lists(CELLS, min_size=1), st.sampled_from(",;\t"), st.sampled_from([1, 300]))
def test_any_texts_come_back(tmp_path_factory, texts, separator, repeats):
    rows = [["text", "note"], *([text, "a note"] for text in texts * repeats)]
    path = write(tmp_path_factory.getbasetemp() / "any.csv", table(rows, delimiter=separator))
    assert read(path) == texts * repeats


@settings(max_examples=300)
@given(st.text('a ,,""\r\n\n', max_size=10))
def test_any_rows_are_read_as_a_strict_parser_reads_them_or_refused(tmp_path_factory, rows):
    content = "id,text\n" + "0,filler\n" * 20 + f"{rows}\n9,last\n"
    path = write(tmp_path_factory.getbasetemp() / "b.csv", content)
    try:
        parsed = list(csv.reader(io.StringIO(content, newline=""), strict=True))[1:]
    except csv.Error:
        parsed = [["damaged"]]
    filled = [row for row in parsed if "".join(row).strip()]
    try:
        documents = read(path)
    except BpeError:
        # Of the rows of another width, only those that are padded with bare separators are read.
        assert any(len(row) != 2 for row in parsed if row)
    else:
        assert all(len(row) > 1 and not any(row[2:]) for row in filled)
        assert documents == [row[1] for row in filled if row[1]]
