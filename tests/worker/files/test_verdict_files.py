import json

import openpyxl
import pytest

from model_store.errors import TallybirdError
from worker.files.reader import read_rows
from worker.messages.encoder import encode_messages
from worker.messages.fields import VerdictFields

EXPECTED = [{"id": "41", "label": "good"}, {"id": "42", "label": "bad"}]


def sent(file, **options):
    fields = VerdictFields(**options)
    batches = read_rows([file], fields, need_labels=True)
    return [
        json.loads(each) for rows in batches for each in encode_messages(rows, True, "json", fields)
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,label\n41,good\n,fine\n43,\n42,bad\n"),
        ("a.csv", "Export\n\nTweet ID;Sentiment;Comment;Text\n41.0;good;x;y\n42.0;bad;x;y\n"),
        ("a.jsonl", '{"id":41,"label":"good"}\n{"label":"fine"}\n{"id":"42","label":"bad"}\n'),
        ("a.json", '[{"tweet_id":41,"class":"good","text":"x"},{"tweet_id":42,"class":"bad"}]'),
    ],
)
def test_only_ids_and_labels_are_sent(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert sent(tmp_path / name) == EXPECTED


def test_a_workbook_can_say_who_judged(tmp_path):
    book = openpyxl.Workbook()
    for row in [("id", "label", "who"), (41, "good", "a"), (42, "bad", "a")]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert sent(tmp_path / "a.xlsx", remember=("who",)) == [v | {"who": "a"} for v in EXPECTED]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("text,label\nhello,good\n", "no id column"),
        ("id,text\n1,hello\n", "no label column"),
        ('{"text": "hello", "label": "good"}\n', "lacks an id or a label"),
    ],
)
def test_a_file_that_lacks_either_is_refused(tmp_path, content, complaint):
    (tmp_path / "a.txt").write_text(content)
    with pytest.raises(TallybirdError, match=complaint):
        sent(tmp_path / "a.txt")
