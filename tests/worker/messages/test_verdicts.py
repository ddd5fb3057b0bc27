import json

import msgpack
import pytest

from worker.messages.decoder import Decoder
from worker.messages.fields import Fields


def decode(*messages, fields=None, dump=lambda each: json.dumps(each).encode()):
    decoder = Decoder(fields or Fields(), lambda label: label != "typo")
    return decoder.decode_with_verdicts(list(map(dump, messages)))


@pytest.mark.parametrize("dump", [msgpack.packb, lambda each: json.dumps(each).encode()])
def test_an_id_and_a_label_without_a_text_are_a_verdict(dump):
    decoded, verdicts = decode(
        {"id": "1", "text": "hello"},
        {"id": 2, "label": "good"},
        {"payload": {"id": "3", "text": None, "label": 0, "review": "audit"}},
        {"id": "4", "label": "typo"},
        {"id": "5"},
        {"label": "good"},
        dump=dump,
    )
    found = {at: (each.id, each.label, each.review) for at, each in verdicts.items()}
    assert found == {1: ("2", "good", None), 2: ("3", "0", "audit"), 3: ("4", "typo", None)}
    assert [each.code for each in decoded.failures] == ["no_text", "no_text"]
    assert (decoded.rows.ids, decoded.skipped) == (["1"], 0)


def test_a_verdict_may_use_the_tweets_names_or_the_plain_ones():
    fields = Fields(text_field="body", label_field="mood", id_field="post.key")
    _, verdicts = decode(
        {"id": "1", "label": "good"}, {"post": {"key": 2}, "mood": "bad"}, fields=fields
    )
    assert [(v.id, v.label) for v in verdicts.values()] == [("1", "good"), ("2", "bad")]


def test_an_answer_with_its_text_is_a_verdict_under_any_label_field():
    answer = {"id": "1", "text": "whole", "label": "good", "review": "unsure"}
    _, verdicts = decode(answer, fields=Fields(label_field="mood"))
    assert (verdicts[0].text, verdicts[0].label) == ("whole", "good")


def test_the_review_field_counts_only_with_one_of_its_two_values():
    decoded, verdicts = decode(
        {"id": "1", "text": "whole", "label": "good", "review": "audit"},
        {"text": "no id", "label": "good", "review": "unsure"},
        {"id": "3", "text": "a shop", "label": "good", "review": "five stars"},
        {"id": "4", "text": "a shop", "label": "good", "review": {"stars": 5}},
    )
    assert verdicts[0].text == "whole"
    assert decoded.rows.reviews == ["unsure", None, None]


def test_a_file_holds_no_verdicts():
    decoded = Decoder(Fields()).decode([b'{"id": "1", "label": "good"}'])
    assert [each.code for each in decoded.failures] == ["no_text"]
