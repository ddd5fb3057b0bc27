import bz2
import contextlib
import csv
import gzip
import io
import json
import lzma
import subprocess
import sys
import time
import tracemalloc
import zipfile

import openpyxl
import pyarrow.parquet
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from model_store.errors import TallybirdError
from tests.support import shared
from worker.files import input_file
from worker.files.reader import read_rows
from worker.messages.fields import Fields

HEADER = ["id", "text", "label"]
ROWS = [
    ["1", "le café était fermé, et très déçu; à bientôt", "bad"],
    ["2", 'she said "thanks"\nand left', "good"],
    ["3", "a | b", "0"],
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
LINES = "".join(json.dumps(row) + "\n" for row in OBJECTS)


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "Hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def parquet(objects):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(objects), data := io.BytesIO())
    return data.getvalue()


CLEAN = table([HEADER, *ROWS])
SPARK = 'id,text,label\n1,"%s",bad\n2,"she said \\"thanks\\"\nand left",good\n3,a | b,0\n'


SAVED_AS = {
    "clean.csv": CLEAN,
    "tabs.tsv": table([HEADER, *ROWS], delimiter="\t"),
    "semicolons.csv": "sep=;\n" + table([HEADER, *ROWS], delimiter=";"),
    "pipes.txt": table([HEADER, *ROWS], delimiter="|", quoting=csv.QUOTE_ALL),
    "old-mac.csv": CLEAN.replace("\r\n", "\r"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.csv": CLEAN.encode("utf-16"),
    "windows.csv": CLEAN.encode("cp1252"),
    "capitals.csv": table([[" ID", "Tweet Text ", "SENTIMENT"], *ROWS]),
    "reordered.csv": table([row[::-1] for row in [HEADER, *ROWS]]),
    "title.csv": "Tweets\nExported text,2020\n\n" + CLEAN,
    "blank-rows.csv": table([[], HEADER, ROWS[0], [], ["", " ", ""], *ROWS[1:], ["", "", ""]]),
    "trailing-commas.csv": table([HEADER, *([*row, ""] for row in ROWS)]),
    "padded.csv": "\n".join(
        ", ".join(table([[cell]]).strip() for cell in row) for row in [HEADER, *ROWS]
    ),
    "floats.csv": CLEAN.replace(",0", ",0.0").replace("3,", "3.00e+00,"),
    "clean.csv.gz": gzip.compress(CLEAN.encode(), mtime=0),
    "clean.csv.bz2": bz2.compress(CLEAN.encode()),
    "lines.jsonl.xz": lzma.compress(LINES.encode()),
    "commas.jsonl": LINES.replace("}\n", "},\n"),
    "no-page.jsonl": LINES.replace('"text"', '"results": [], "clean_text"'),
    "lines-misnamed.csv": LINES,
    "powershell.jsonl": LINES.replace("}\n", "}\r\n\r\n").encode("utf-16"),
    "keys.jsonl": LINES.replace('"text"', '"OriginalTweet"').replace('"label"', '"Class"'),
    "envelopes.jsonl": "\n".join(json.dumps({"data": row}) for row in OBJECTS),
    "array.json": json.dumps(OBJECTS),
    "indented.json": json.dumps(OBJECTS, indent=2),
    "tweets.js": "window.YTD.tweets.part0 = " + json.dumps([{"tweet": row} for row in OBJECTS]),
    "jq.json": "\n".join(json.dumps(row, indent=2) for row in OBJECTS),
    "spark.csv": SPARK % ROWS[0][1],
    "spark.tsv": SPARK.replace(",", "\t") % ROWS[0][1],
    "r.tsv": "id\ttext\tlabel\n" + table([[n, *row] for n, row in enumerate(ROWS)], delimiter="\t"),
    "r.txt": table([HEADER, *([n, *row] for n, row in enumerate(ROWS))], delimiter=" ", quoting=1),
    "lists.csv": table([HEADER, *([key, text, [label]] for key, text, label in ROWS)]),
    "lists.jsonl": "\n".join(
        json.dumps({"id": key, "text": text, "labels": [label]}) for key, text, label in ROWS
    ),
    "prodigy.jsonl": "\n".join(
        json.dumps({"id": key, "text": text, "accept": [label], "answer": "accept"})
        for key, text, label in ROWS
    ),
    "label-studio.json": json.dumps(
        [
            {
                "id": key,
                "data": {"review": text},
                "annotations": [
                    {"was_cancelled": True, "result": [{"value": {"choices": ["withdrawn"]}}]},
                    *[{"result": [{"value": {"choices": [label]}}]}] * 2,
                ],
            }
            for key, text, label in ROWS
        ]
    ),
    "pages.jsonl": "\n".join(
        map(
            json.dumps,
            [{"meta": {"result_count": 0}}, {"data": OBJECTS[:2]}, {"data": OBJECTS[2:]}],
        )
    ),
    "search.json": json.dumps({"statuses": OBJECTS, "search_metadata": {}}, indent=1),
    "one.zip": zipped({"a/": "", "a/t.csv": CLEAN, "__MACOSX/a/._t.csv": "\0"}),
    "book.zip": zipped({"book.xlsx": workbook(Data=[HEADER, *ROWS])}),
    "lines.zst": zstandard.compress(LINES[:50].encode()) + zstandard.compress(LINES[50:].encode()),
    "rows.parquet": parquet([row | {"text": row["text"].encode()} for row in OBJECTS]),
    "book.xlsx": workbook(
        Hidden=[HEADER, ["9", "an old row", "bad"]],
        Notes=[["About this export"]],
        Pivot=[["label", "Count of text"], ["bad", 1]],
        Data=[["Report"], [], HEADER, *ROWS[:2], [], [3, ROWS[2][1], 0]],
    ),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_file_gives_the_same_rows_however_it_was_saved(read, name):
    assert read(SAVED_AS[name], name) == (ROWS, [])


def test_the_corona_training_file_has_all_its_rows():
    path = shared("data/corona/Corona_NLP_train.csv")
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        expected = [row["OriginalTweet"] for row in csv.DictReader(file)]
    batches = list(read_rows([path], Fields(), need_labels=True))
    assert [text for rows in batches for text in rows.texts] == expected
    assert batches[-1].ids[-1] == "Corona_NLP_train.csv:41157"


def test_the_airline_label_is_told_from_its_neighbours(read, caplog):
    caplog.set_level("INFO")
    header = "tweet_id,airline_sentiment,airline_sentiment_confidence,airline_sentiment_gold,text"
    assert read(header + "\n7,negative,0.9,,late\n")[0] == [["7", "late", "negative"]]
    assert "label from 'airline_sentiment'" in caplog.text


@pytest.mark.parametrize("unlabelled", [250, 30_000])
def test_labels_are_found_however_late_their_key_first_appears(read, unlabelled):
    content = '{"text": "no label yet"}\n' * unlabelled + '{"text": "b", "sentiment": "good"}\n'
    rows, _ = read(content, "late.jsonl", need_labels=False)
    assert [label for *_, label in rows] == [None] * unlabelled + ["good"]


def test_a_label_field_that_no_row_has_is_mentioned(read, caplog):
    read(LINES, "lines.jsonl", need_labels=False, label_field="sentimnet")
    assert "no field 'sentimnet'" in caplog.text


def test_the_encoding_is_told_from_well_past_the_first_rows(read):
    plain = [[str(n), "plain words " * 8, "good"] for n in range(1000)]
    content = table([HEADER, *plain, *[ROWS[0]] * 200]).encode("cp1252")
    assert read(content)[0][-1] == ROWS[0]


@pytest.mark.parametrize("bytes_before_the_cut", [1, 2, 3])
def test_a_first_accent_may_lie_across_two_blocks(read, bytes_before_the_cut):
    start = ("label,text\n" + "x,plain words\n" * 14_000 + "x,").ljust(
        input_file.BLOCK_BYTES - bytes_before_the_cut, "a"
    )
    assert read(start + "😀é")[0][-1][1].endswith("a😀é")


def test_a_named_encoding_is_used_and_what_does_not_fit_is_counted(read, caplog):
    content = ("text,label\n" + "plain words,x\n" * 20_000 + "tschüß,x\n").encode("cp850")
    assert read(content, encoding="cp850")[0][-1][1] == "tschüß"
    assert not caplog.text
    read(content)
    assert "cannot be read: 1; --encoding" in caplog.text
    assert read(CLEAN.encode("utf-8-sig"), encoding="utf-8") == (ROWS, [])


@pytest.mark.parametrize("place", ["Z1048576", "XFD1048576"])
def test_a_stray_cell_far_below_is_one_bad_row_and_takes_no_memory(tmp_path, place):
    book = openpyxl.load_workbook(io.BytesIO(workbook(Data=[HEADER, *ROWS])))
    book.active[place] = "stray"
    book.save(path := tmp_path / "a.xlsx")
    assert "row 4 (line 1048576)" in read_in_400_megabytes(path)


def test_a_stray_cell_in_an_open_document_takes_no_memory(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>%s</text:p></table:table-cell>'
    gap = '<table:table-cell table:number-columns-repeated="25"/>'
    rows = [(1, "".join(cell % each for each in row)) for row in [HEADER, *ROWS]]
    rows += [(1_048_570, gap), (1, gap + cell % "stray")]
    sheet = "".join(
        f'<table:table-row table:number-rows-repeated="{times}">{cells}</table:table-row>'
        for times, cells in rows
    )
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f'<content><table:table table:name="a">{sheet}</table:table></content>',
    }
    (path := tmp_path / "a.ods").write_bytes(zipped(parts))
    assert "left out 1 of 4 rows" in read_in_400_megabytes(path)


def read_in_400_megabytes(path):
    script = (
        "from worker.files.reader import *; import python_calamine, resource, psutil, sys\n"
        "cap = psutil.Process().memory_info().vms + 400_000_000\n"
        "resource.setrlimit(resource.RLIMIT_AS, (cap, cap))\n"
        "assert sum(map(len, read_rows(sys.argv[1:], Fields(), True))) == 3"
    )
    result = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stderr


def test_a_stray_cell_far_to_the_right_of_a_long_sheet_is_named(read):
    book = openpyxl.load_workbook(io.BytesIO(workbook(Data=[HEADER, *ROWS * 250])))
    book.active["XFD1"] = "stray"
    book.save(data := io.BytesIO())
    with pytest.raises(TallybirdError, match="reaches to column XFD"):
        read(data.getvalue())


def test_a_page_gives_its_retweets_the_original_text(read):
    retweet = {"id": "2", "text": "RT…", "referenced_tweets": [{"type": "retweeted", "id": "1"}]}
    page = {"data": [retweet], "includes": {"tweets": [{"id": "1", "text": "whole"}]}}
    assert read(json.dumps(page), need_labels=False) == ([["2", "whole", None]], [])


def test_fasttext_labels_are_no_part_of_the_text(read):
    rows, [bad] = read(
        "__label__a nice, text\nlate __label__b\n__label__a __label__b so\n", "f.txt"
    )
    assert [row[1:] for row in rows] == [["nice, text", "a"], ["late", "b"]]
    assert "several labels" in bad.problem


def test_a_label_that_its_annotator_rejected_is_left_out_of_a_table(read):
    rows, bad = read("text,label,answer\na,x,accept\nb,x,reject\nc,y,ignore\n")
    assert ([row[1] for row in rows], [row.row for row in bad]) == (["a"], [2, 3])


@pytest.mark.parametrize(
    "header",
    ["clean_text,gold_label,user", "flair_text,odd_label,id", "review_text,label,flair_text"],
)
def test_a_name_that_only_ends_like_a_role_counts_if_it_can_mean_nothing_else(read, header):
    assert read(header + "\na,b,c\n")[0][0][1:] == ["a", "b"]


@pytest.mark.parametrize(
    ("labels", "named"),
    [
        (["good", "good.", "bad"], "good."),
        (["not_sure", "not_sure", "Not sure"], "Not sure"),
        (["positive"] * 30 + ["postive"], "postive"),
        (["relevant"] * 30 + ["irrelevant"] * 9 + ["Relevant"], None),
        (["1", "-1", "1.5", "15", "A+", "A-", "A", "+", "?", "!", "[none]"] * 2, None),
        (["class 10"] * 30 + ["class 11", "1,0", "2,0"], None),
    ],
)
def test_a_label_that_nearly_is_another_is_named(read, caplog, labels, named):
    rows, _ = read(table([["text", "label"], *(["a", label] for label in labels)]))
    assert [label for *_, label in rows] == labels
    assert [record.args[1] for record in caplog.records] == [named] * bool(named)


def test_a_repeated_header_is_noticed_when_one_name_begins_another(read):
    rows, bad = read("label,label_text\nx,a\nlabel,label_text\ny,b\n")
    assert ([text for _, text, _ in rows], [row.line for row in bad]) == (["a", "b"], [3])


def test_joined_files_whose_columns_differ_in_order_are_refused(read):
    with pytest.raises(TallybirdError, match="header in another order"):
        read(CLEAN + table([["id", "label", "text"], ["4", "good", "a text"]]))


def test_rows_without_an_id_are_numbered_whatever_surrounds_them(read):
    rows, _ = read("Title\n\nUserName,text,label\n9,a,x\n\n9,b,y\n")
    assert [row[0] for row in rows] == ["tweets.csv:1", "tweets.csv:2"]


def test_columns_of_a_file_with_no_header_go_by_number(read):
    rows, _ = read("4,77,nice tweet\n0,78,b\n", text_field="3", label_field="1", id_field="2")
    assert rows == [["77", "nice tweet", "4"], ["78", "b", "0"]]


def test_columns_by_number_pass_over_a_header(read):
    rows, _ = read("text,label\nnice,4\n", text_field="1", label_field="2")
    assert rows == [["tweets.csv:1", "nice", "4"]]


@pytest.mark.parametrize(
    "texts",
    [
        ["nice tweet", '"well, then', "text"],
        ["Thanks, great content"],
        ["I love it", "new video, comment", "late again, as ever"],
        ["hi, you", "oh, no", "well, well"],
    ],
)
def test_a_text_file_is_one_text_a_line(read, texts):
    rows, _ = read("\n\n".join(texts), "notes.txt", need_labels=False)
    assert [row[1] for row in rows] == texts


def test_a_table_is_known_without_its_suffix(read):
    assert read("user,comment\nal,hi\n", "piped", need_labels=False)[0][0][1] == "hi"
    with pytest.raises(TallybirdError, match="no text column among 'id', 'Texto'"):
        read('id,Texto\n1,"hola, tú"\n2,adiós\n', "piped", need_labels=False)


@pytest.mark.parametrize(
    ("content", "fields", "warning"),
    [
        ("id,text,label\n5.70306E+17,a,x\n", {}, "5.70306E+17 have lost digits"),
        ("text,label\n" + "".join(f"x,text {n}\n" for n in range(6)), {}, "a label of their own"),
        (LINES, {"keep": ("txet",)}, "no field 'txet'"),
        (LINES, {"id_field": "key"}, "no field 'key'"),
    ],
)
def test_what_is_probably_a_mistake_is_mentioned(read, caplog, content, fields, warning):
    read(content, **fields)
    assert warning in caplog.text


def test_a_header_that_most_rows_do_not_fit_is_refused(tmp_path):
    (path := tmp_path / "a.tsv").write_text("text\tlabel\n" + "1\ta\tx\n" * 5 + "2\tb\n")
    with pytest.raises(TallybirdError, match=r"most rows do not fit .* row 1 .* 3 cells"):
        list(read_rows([path], Fields(), need_labels=True))


def test_a_total_under_two_columns_is_no_example(read):
    rows, [bad] = read("text,label\ntotal,neg\ntotal chaos,0\nTotal,2\n")
    assert ([row[1] for row in rows], bad.row) == (["total", "total chaos"], 3)


def test_kept_and_grouping_columns_come_along(tmp_path):
    (path := tmp_path / "a.csv").write_text("text,Lang,user\na,en,7\nb,,8\n")
    [rows] = read_rows([path], Fields(keep=("user",), slice_by="lang"), need_labels=False)
    assert (rows.groups, rows.kept) == (["en", None], [{"user": "7"}, {"user": "8"}])


@pytest.mark.parametrize(
    ("content", "fields", "message"),
    [
        ("text,tweet,label\na,b,c", {}, "'text' and 'tweet' .* --text-field"),
        ("text,label,Sentiment\na,b,c", {}, "'label' and 'Sentiment' .* --label-field"),
        ("text,label,label\na,b,c", {}, "rename one"),
        ("text,mood\na,b", {}, "no label column among 'text', 'mood'.* --label-field"),
        ("words;label\na;b", {}, "no text column among 'words', 'label'.* --text-field"),
        (CLEAN, {"id_field": "key"}, "no column 'key'"),
        (CLEAN, {"slice_by": "lang"}, "no column 'lang'"),
        ('{"text": "a", "mood": "b"}', {}, "row 1 .* --label-field"),
        ('{"text": {"0": "a"}, "label": {"0": "b"}}', {}, "orient"),
        ('{"text": {"5": "a"}, "label": {"5": "b"}}', {}, "orient"),
        (json.dumps(dict(enumerate(OBJECTS))), {}, "holds all the rows"),
        (json.dumps({"columns": HEADER, "data": ROWS}, indent=1), {}, "holds all the rows"),
        ("title,flair_text,label\na,b,c", {}, "'flair_text' may or may not .* --text-field"),
        ('{"text": "a", "sourceLabel": "b", "mood": "c"}', {}, "'sourceLabel' .* --label-field"),
        ('{"text": "a", "label": ["b"], "category": "c"}', {}, "could each be the label"),
        ("text\tlabel\na\t2\nb\t0\nc\t2,0\n", {}, "several labels, such as '2,0'"),
        ("text,label\na,joy#fear\nb,joy\nc,fear\n", {}, "several labels"),
        ("1,5;a\n2,5;b\n", {"text_field": "2", "label_field": "1"}, "both .* names the columns"),
        ("% A note\n@RELATION r\n@ATTRIBUTE text string\n@DATA\n", {}, "ARFF"),
        ('<?xml version="1.0"?>\n<text>a</text>', {}, "XML"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), {}, "holds 2 files"),
        (zstandard.compress(CLEAN.encode())[:-9], {}, "cut off"),
        (json.dumps(OBJECTS, indent=1)[:-30], {}, "from line 12 on is broken"),
        (json.dumps(OBJECTS)[:-1], {}, "cut off"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "cut off"),
        (b"PK\x03\x04 and no more", {}, "cut off"),
        (b"PAR1", {}, "Parquet"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_unusable_file_gets_one_line_with_cause_and_cure(read, content, fields, message):
    with pytest.raises(TallybirdError, match=f"^tweets.csv: .*{message}"):
        read(content, **fields)


@pytest.mark.parametrize(
    ("bad_row", "problem"),
    [
        ('9,"never closed,x', "quote"),
        ('9,"a "word" inside",x', "quote"),
        ("9,one, two,x", "4 cells"),
        ("9,cut", "2 cells"),
        ("9,text only,", "no label"),
        ("9,pandas,NaN", "no label"),
        ("id,text,label", "repeats the header"),
        ("Total,,3", "totals"),
        ("9,formula,#REF!", "no label"),
        ("9," + "long" * 30_000 + ",x", "limit"),
    ],
    ids=lambda value: value[:20],
)
@pytest.mark.parametrize("ending", ["", '4,"quoted, too",z\n'])
def test_a_bad_row_is_reported_and_costs_no_other(read, bad_row, problem, ending):
    rows, [bad] = read(f'id,text,label\n1,"a\nb",x\n{bad_row}\n2,b,y\n3,c,y\n{ending}')
    assert [row[0] for row in rows] == ["1", "2", "3", "4"][: 3 + bool(ending)]
    assert (bad.file, bad.row, bad.line) == ("tweets.csv", 2, 4)
    assert problem in bad.problem


def test_quotes_in_an_unquoted_tsv_are_just_characters(read):
    texts = ['"Hi" she said', '"opens', "between", 'closes"', '"never closes', "last"]
    rows, bad = read("text\tlabel\n" + "".join(f"{text}\tx\n" for text in texts))
    assert ([row[1] for row in rows], bad) == (texts, [])


@pytest.mark.parametrize("empty", ["{}", '{"text": {}}'])
def test_an_empty_object_that_arrives_alone_is_only_a_bad_row(read, monkeypatch, empty):
    monkeypatch.setattr(input_file, "BLOCK_BYTES", 32)
    rows, [bad] = read(f"{empty}\n{LINES}", "a.jsonl")
    assert (rows, bad.row) == (ROWS, 1)


def test_bad_json_lines_are_reported_and_notices_skipped(read):
    rows, bad = read('{"text": "cu\n\nt off"}\n{"limit": {}}\n' + LINES, "a.jsonl")
    assert rows == ROWS
    assert [(row.row, row.line) for row in bad] == [(1, 1), (2, 3)]


def test_by_default_the_first_bad_rows_are_logged_and_all_are_counted(tmp_path, caplog):
    (path := tmp_path / "a.csv").write_text("text,label\n" + "a,\n" * 50 + "b,x\n")
    caplog.set_level("WARNING")
    assert sum(map(len, read_rows([path], Fields(), need_labels=True))) == 1
    assert len(caplog.messages) == 21
    assert caplog.messages[0].startswith("a.csv: row 1 (line 2): it has no label")
    assert caplog.messages[-1] == "a.csv: left out 50 of 51 rows"


def test_empty_texts_are_used_and_counted(read, caplog):
    assert read("id,text,label\n1,,x\n") == ([["1", "", "x"]], [])
    assert "text is empty: 1" in caplog.text


def test_a_missing_file_is_named_before_the_others_are_read(tmp_path):
    (path := tmp_path / "a.csv").write_text(CLEAN)
    with pytest.raises(TallybirdError, match=r"b\.csv"):
        next(read_rows([path, tmp_path / "b.csv"], Fields(), need_labels=True))


def test_quotes_that_never_balance_take_linear_time(read):
    started = time.process_time()
    rows, bad = read("text,label\n" + "good,x\n" * 50_000 + 'a","b\n' * 50_000)
    assert len(rows) + len(bad) == 100_000
    assert time.process_time() - started < 3


@pytest.mark.parametrize(
    ("opening", "row", "closing"),
    [("text,label\n", '"%s",x\n', ""), ("[", '{"text": "%s", "label": "x"},', "]")],
)
def test_memory_does_not_grow_with_the_file(tmp_path, opening, row, closing):
    def peak(count):
        (path := tmp_path / "big").write_text(opening + row % ("word " * 200) * count + closing)
        tracemalloc.start()
        assert sum(map(len, read_rows([path], Fields(), need_labels=True))) == count
        _, highest = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return highest

    peak(1)  # chardet loads its tables once.
    assert peak(30_000) < 1.5 * peak(3_000)


def test_a_line_on_standard_input_is_read_without_waiting_for_more():
    script = (
        "from worker.files.reader import *; print(next(read_rows('-', Fields(), False)).ids[0])"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        print('{"text": "a"}', file=process.stdin, flush=True)
        assert process.wait(30) == 0
        assert process.stdout.read() == "stdin:1\n"


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.text('ab ,;"\n\r\x0c\u2028é😀[]{}\\', max_size=12), min_size=1, max_size=12),
    st.sampled_from([",", ";", "\t", "|", "array", "lines"]),
    st.integers(32, 64),
)
def test_rows_survive_any_cut_into_blocks(read, texts, kind, block_bytes):
    rows = [[str(at), text, "é"] for at, text in enumerate(texts)]
    objects = [{"label": label, "id": key, "text": text} for key, text, label in rows]
    if kind == "array":
        content = json.dumps(objects, ensure_ascii=False)
    elif kind == "lines":
        content = "\n".join(json.dumps(row, ensure_ascii=False) for row in objects)
    else:
        content = table([HEADER, *rows], delimiter=kind)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(input_file, "BLOCK_BYTES", block_bytes)
        assert read(content.encode("utf-8-sig")) == (rows, [])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(["a", "a", '"', '""', ",", ",", "\n", " "]), max_size=25))
def test_whatever_the_csv_module_accepts_is_read_as_it_reads_it(read, pieces):
    content = "text,note\n" + "good,\n" * 13 + "".join(pieces)
    rows, bad = read(content, need_labels=False)
    try:
        records = list(csv.reader(io.StringIO(content), strict=True))[1:]
    except csv.Error:
        assert bad
    else:
        records = [record for record in records if "".join(record).strip()]
        fitting = [r for r in records if len(r) >= 2 and not "".join(r[2:]).strip()]
        assert [row[1] for row in rows] == [record[0] for record in fitting]
        assert len(rows) + len(bad) == len(records)


def test_a_bad_row_far_into_a_file_is_reported_with_its_line(read):
    _, [bad] = read("text,label\n" + '"two\r\nlines",x\r\n,\r\n\r\n' * 50_000 + "cut")
    assert (bad.row, bad.line) == (50_001, 200_002)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(list(SAVED_AS)), st.integers(0, 200), st.binary(max_size=3), st.booleans())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(read, name, at, junk, cut):
    data = SAVED_AS[name] if isinstance(SAVED_AS[name], bytes) else SAVED_AS[name].encode()
    with contextlib.suppress(TallybirdError):
        rows, _ = read(data[:at] + junk + (b"" if cut else data[at + 1 :]), name)
        assert all(
            label and json.dumps(text, ensure_ascii=False).encode() for _, text, label in rows
        )
