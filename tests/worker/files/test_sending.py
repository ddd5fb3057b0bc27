from functools import partial

import pytest

from model_store.errors import TallybirdError
from worker.files.reader import read_rows
from worker.files.sending import message_keys, tried_first
from worker.messages.decoder import Decoder
from worker.messages.encoder import encode_messages
from worker.messages.fields import Fields

read = partial(read_rows, fields=Fields(), need_labels=False)


def save(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(content)
    return path


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("text,label\na,x\n" + "one, two,x\n" * 3, "most rows do not fit"),
        ("text,label\na,x\n" + "one, two,x\n" * 90_000, "most rows do not fit"),
        ("text,label\n" + "".join(f"a{n},{n}\n" for n in range(500)), "500 different labels"),
        ("text,label\n" + "".join(f"pos,a text {n}\n" for n in range(12)), "--label-field"),
        ("words,label\na,x\n", "no text column"),
    ],
    ids=lambda value: value[:24],
)
def test_no_row_is_given_out_if_any_file_starts_badly(tmp_path, content, problem):
    paths = [save(tmp_path / "a.csv", "text,label\na,x\n"), save(tmp_path / "b.csv", content)]
    with pytest.raises(TallybirdError, match=f"^b.csv: .*{problem}"):
        tried_first(paths, read)


def test_the_trial_reports_nothing_twice(tmp_path, caplog):
    path = save(tmp_path / "a.csv", "text,label\na,x\nb,x\ncut\n")
    assert [rows.texts for rows in tried_first([path], read)] == [["a", "b"]]
    assert caplog.text.count("row 3") == 1


def test_files_of_one_name_get_keys_of_their_own_and_ids_stay_keys(tmp_path):
    paths = [save(tmp_path / name / "train.csv", f"id,text\n,{name}\n7,{name}\n") for name in "ab"]
    first, second, again = map(message_keys, read([*paths, paths[0]]))
    assert first == again
    assert first[0] != second[0]
    assert first[1] == second[1] == "7"


def test_remembered_columns_reach_a_worker_as_text_and_missing_ones_are_left_out(tmp_path):
    path = save(tmp_path / "a.csv", "text,label,user.id,by\na,x,42.0,ann\nb,x,,bo\n")
    fields = Fields(remember=("user.id", "by"))
    [rows] = read([path], fields=fields)
    nested = b'{"text": "c", "user": {"id": 7}, "by": ["no", "text"]}'
    decoded = Decoder(fields).decode([*encode_messages(rows, True, fields=fields), nested]).rows
    expected = [{"user.id": "42", "by": "ann"}, {"by": "bo"}, {"user.id": "7"}]
    assert (decoded.remembered, decoded.kept) == (expected, None)
