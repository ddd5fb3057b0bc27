import json
import time

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model_store.limits import MAX_ID_CHARACTERS, MAX_LABEL_CHARACTERS, MAX_TEXT_CHARACTERS
from tests.support import ROOT, shared
from worker.messages.any_shape import MAX_MESSAGE_BYTES, AnyShape
from worker.messages.decoder import Decoder
from worker.messages.encoder import encode_messages
from worker.messages.fields import Fields
from worker.messages.refusals import Code, RefusalError
from worker.messages.shapes import ENVELOPES, LONGER_TEXTS

GOOD = b'{"id": "g", "text": "good"}'
STATUS = {
    "id": "7",
    "spoiler_text": "",
    "content": '<p>isn&#39;t &lt;b&gt;<br /><a href="x">#<span>tram</span></a></p><p>yes</p>',
}


def as_bytes(message):
    return message if isinstance(message, bytes | None) else json.dumps(message).encode()


def outcome(message, **fields):
    """(id, text, label), "skipped" or the failure's code, of a message between two good ones."""
    good = as_bytes({fields.get("text_field", "text"): "good"})
    rows, skipped, failures = Decoder(Fields(**fields)).decode([good, as_bytes(message), good])
    assert rows.texts[0] == rows.texts[-1] == "good"
    assert len(rows) + skipped + len(failures) == 3
    if failures:
        return failures[0].code
    return "skipped" if skipped else (rows.ids[1], rows.texts[1], rows.labels[1])


@pytest.mark.parametrize("catalogue", ["messages.jsonl", "cases/messages.jsonl"])
def test_every_catalogued_shape_has_its_stated_outcome(catalogue):
    for case in map(json.loads, shared(catalogue).read_text().splitlines()):
        if "value_hex" in case:
            result = outcome(bytes.fromhex(case["value_hex"]))
        else:
            result = outcome(case["value"] and case["value"].encode())
        if case["outcome"] == "dead_letter":
            assert result in list(Code), case["name"]
        elif case["outcome"] == "skipped":
            assert result == "skipped", case["name"]
        else:
            assert result == (case["id"], case["text"], case.get("label")), case["name"]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ({"id": 0, "text": "a", "label": " b "}, ("0", "a", "b")),
        ({"id": 2**70, "text": "a", "label": 0.5}, (str(2**70), "a", "0.5")),
        ({"id": 5.7e17, "text": "a"}, ("5.7e+17", "a", None)),
        ({"id": "", "text": "a", "label": True}, (None, "a", "true")),
        ({"text": "a", "data": {"text": "b"}}, (None, "a", None)),
        ({"text": "a", "label": "\udc00"}, (None, "a", "\ufffd")),
        ({"payload": '{"text": "a", "label": "b"}'}, (None, "a", "b")),
        ({"payload": "bare"}, (None, "bare", None)),
        ({"id": "outer", "payload": {"data": {"id": "1", "text": "a"}}}, ("1", "a", None)),
        ({"tweet": {"id_str": "1", "full_text": "a"}}, ("1", "a", None)),
        (
            {
                "data": {
                    "id": "2",
                    "text": "RT @x: cu…",
                    "referenced_tweets": [{"type": "retweeted", "id": "1"}],
                },
                "includes": {"tweets": [{"id": "1", "text": "cut no more"}]},
            },
            ("2", "cut no more", None),
        ),
        (
            {
                "text": "RT @x: cu…",
                "referenced_tweets": [
                    {"type": "quoted", "id": "0", "text": "another"},
                    {"type": "retweeted", "id": "1", "text": "cut no more"},
                ],
            },
            (None, "cut no more", None),
        ),
        ({"text": "RT a", "referenced_posts": [{"type": "retweeted"}]}, (None, "RT a", None)),
        (STATUS, ("7", "isn't <b>\n#tram\nyes", None)),
        ({"event": "update", "payload": json.dumps(STATUS)}, ("7", "isn't <b>\n#tram\nyes", None)),
        ({"event": "delete", "payload": "7"}, "skipped"),
        ({"op": "u", "before": {"text": "a"}, "after": {"text": "b"}}, (None, "b", None)),
        ({"op": "c", "after": '{"text": "from MongoDB"}'}, (None, "from MongoDB", None)),
        ({"op": "d", "before": {"text": "a", "label": "b"}, "after": None}, "skipped"),
        ({"text": "a", "label": [1.0]}, (None, "a", "1")),
        ({"text": "a", "label": [[0, 1, "span"]]}, "bad_label"),
        ({"text": "a", "label": "b", "answer": "accept"}, (None, "a", "b")),
        ({"text": "a", "label": "b", "answer": "reject"}, "bad_label"),
        ({"text": "a", "answer": "reject"}, (None, "a", None)),
        (b'{"text": "two\nlines"}', (None, "two\nlines", None)),
        (b'"Hello," she said', (None, '"Hello," she said', None)),
        (b'"one JSON string"', (None, "one JSON string", None)),
        (b"{sigh} mondays", (None, "{sigh} mondays", None)),
        ("ދިވެހި".encode(), (None, "ދިވެހި", None)),
        (msgpack.packb({"text": b"old library", "label": 1, 5: 6}), (None, "old library", "1")),
        ({"schema": None, "payload": None}, "skipped"),
        ({"did": "did:plc:x", "kind": "identity"}, "skipped"),
        (b"null", "skipped"),
        (b"", "skipped"),
        ({"limit": 5, "body": "a"}, "no_text"),
        ({"delete": {}, "label": "b"}, "no_text"),
        ({"text": None}, "no_text"),
        ({"text": 5}, "bad_text"),
        ({"text": "a", "id": [1]}, "bad_id"),
        ({"text": "a", "label": {"name": "b"}}, "bad_label"),
        (b"42", "not_an_object"),
        (GOOD + GOOD, "invalid_json"),
        (b'"{\\"text\\": \\"cu', "invalid_json"),
        (b"Struct{id=1,text=a}", "invalid_json"),
        (b"b'" + GOOD + b"'", "invalid_json"),
        (msgpack.packb({"text": "cut off"})[:-2], "invalid_msgpack"),
        (msgpack.packb(["a", "b"]), "unknown_format"),
        ('{"text": "a"}'.encode("utf-16"), "unknown_format"),
    ],
)
def test_shapes_and_their_outcomes(message, expected):
    assert outcome(message) == expected


def test_a_status_loses_its_markup_when_its_field_is_named_too():
    assert outcome(STATUS, text_field="content") == outcome(STATUS)


def test_a_record_whose_schema_id_is_in_a_header_is_never_taken_for_text():
    header = [("trace", None), ("__value_schema_id", b"\x01" + bytes(16))]
    avro = b" sixteen letters!"
    rows, _, [failure] = Decoder(Fields()).decode([avro, GOOD, avro], [header, header, None])
    assert (failure[:2], rows.texts) == ((0, "unknown_format"), ["good", "sixteen letters!"])


def test_the_halves_of_a_cut_message_never_combine():
    rows, _, failures = Decoder(Fields()).decode([b'{"text": "a", "x": [1', b'{"b": 2}]}', GOOD])
    assert rows.ids == ["g"]
    assert [failure.position for failure in failures] == [0, 1]


@pytest.mark.parametrize(
    ("field", "limit"),
    [("text", MAX_TEXT_CHARACTERS), ("label", MAX_LABEL_CHARACTERS), ("id", MAX_ID_CHARACTERS)],
)
def test_a_value_may_reach_its_limit_but_not_pass_it(field, limit):
    assert "é" * limit in outcome({"text": "a", field: "é" * limit})
    assert outcome({"text": "a", field: "é" * (limit + 1)}) == f"bad_{field}"


def test_huge_and_deep_messages_are_refused_quickly():
    started = time.process_time()
    assert outcome({"text": "a", "padding": "x" * MAX_MESSAGE_BYTES}) == "too_large"
    assert outcome(b'{"text": "a", "x": ' + b"[" * 10**6 + b"]" * 10**6 + b"}") == "too_deep"
    assert outcome(b"\x81\xa1x" * 10**5 + b"\x01") == "too_deep"
    assert outcome(b"\x81\xa1x\xdd\xff\xff\xff\xff") == "invalid_msgpack"
    assert outcome(b'{"text": "a", "id": ' + b"9" * 10**6 + b"}") == "invalid_json"
    assert time.process_time() - started < 1


def test_500_levels_of_nesting_are_read():
    assert outcome(b'{"text": "a", "x": ' + b"[" * 500 + b"]" * 500 + b"}") == (None, "a", None)


def test_fields_may_be_dotted_paths():
    message = {"post": {"body": "a", "key": 3}, "tags": [{"name": "b"}], "label": "ignored"}
    paths = {"text_field": "post.body", "id_field": "post.key", "label_field": "tags.0.name"}
    assert outcome(message, **paths) == ("3", "a", "b")


def test_a_label_outside_the_classes_is_named():
    values = [as_bytes({"text": "a", "label": label}) for label in ("good", "goof", None)]
    rows, _, [failure] = Decoder(Fields(), {"good"}.__contains__).decode(values)
    assert list(rows.positions) == [0, 2]
    assert failure[:2] == (1, "unknown_label")
    assert "'goof'" in failure.message


def test_groups_and_kept_fields_follow_their_rows_through_a_split():
    messages = [
        {"text": "a", "lang": "en", "label": "x"},
        b"{",
        {"data": {"text": "b", "lang": "th", "geo": {"at": [1.5, float("nan")]}}},
        {"text": "c", "geo": 7},
    ]
    decoder = Decoder(Fields(keep=("geo",), slice_by="lang"))
    labelled, unlabelled = decoder.decode(list(map(as_bytes, messages))).rows.split()
    assert (labelled.positions, labelled.groups, labelled.kept) == ([0], ["en"], [{"geo": None}])
    assert (unlabelled.positions, unlabelled.groups) == ([2, 3], ["th", None])
    assert unlabelled.kept == [{"geo": {"at": [1.5, None]}}, {"geo": 7}]


def test_kept_fields_cannot_outgrow_what_a_broker_accepts():
    assert outcome({"text": "a", "image": "x" * 600_000}, keep=("image",)) == "too_large"


def test_every_code_is_documented():
    page = (ROOT / "docs/messages.md").read_text()
    assert [code for code in Code if f"`{code}`" not in page] == []


KEYS = st.sampled_from(
    [
        *("text", "label", "id", "id_str", "lang", "other", "delete", "commit", "did", "kind"),
        *("referenced_tweets", "includes", "tweets", *ENVELOPES, *LONGER_TEXTS),
        *("answer", "content", "spoiler_text", "reblog", "op", "event", "rkey", "record"),
    ]
)
SCALARS = (
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text(max_size=4)
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=5
)
OBJECTS = st.builds(
    dict.__or__,
    st.fixed_dictionaries({}, optional={"text": st.text(), "label": SCALARS, "id": SCALARS}),
    st.dictionaries(KEYS, VALUES, max_size=2),
)
SERIALISED = OBJECTS.map(as_bytes) | OBJECTS.map(msgpack.packb)
DAMAGED = st.builds(
    lambda value, at, junk: value[:at] + junk + value[at + 1 :],
    SERIALISED,
    st.integers(0, 40),
    st.binary(max_size=2) | st.just(rb"\ud83d"),
)
FIELDS = st.sampled_from(
    [
        Fields(),
        Fields(keep=("lang", "id_str", "text"), slice_by="label", remember=("lang", "other")),
        Fields(text_field="full_text", label_field="lang", id_field="id_str"),
        Fields(text_field="data.text", keep=("other",)),
    ]
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(SERIALISED | DAMAGED | st.binary() | st.none(), max_size=8), FIELDS)
def test_any_bytes_decode_in_a_batch_as_they_do_alone(values, fields):
    one_by_one = AnyShape(fields, lambda label: True, bare_text=True)
    posts, refusals = {}, []
    for position, value in enumerate(values):
        try:
            if post := one_by_one.read(value):
                posts[position] = post
        except RefusalError as refusal:
            refusals.append(refusal.at(position))

    rows, skipped, failures = Decoder(fields).decode(values)

    assert (list(rows.positions), failures) == (list(posts), refusals)
    assert len(rows) + skipped + len(failures) == len(values)
    for at, post in enumerate(posts.values()):
        assert (rows.ids[at], rows.texts[at], rows.labels[at]) == (post.id, post.text, post.label)
        assert (rows.groups and rows.groups[at]) == post.group
        assert (rows.kept and rows.kept[at]) == post.kept
        assert (rows.remembered and rows.remembered[at]) == post.remembered
    assert all(failure.message.encode() for failure in failures)
    assert list(map(json.loads, encode_messages(rows, True, "json"))) == list(
        map(msgpack.unpackb, encode_messages(rows, True, "msgpack"))
    )


@pytest.mark.parametrize("envelope", ["payload", "data"])
def test_a_text_path_through_an_envelope_finds_the_label_and_id_inside(envelope):
    message = json.dumps({envelope: {"id": "1", "text": "hello", "label": "pos"}}).encode()
    rows = Decoder(Fields(text_field=f"{envelope}.text")).decode([message]).rows
    assert (rows.ids, rows.texts, rows.labels) == (["1"], ["hello"], ["pos"])


@pytest.mark.parametrize(
    "message", [b'{"data": [{"text": "a"}], "errors": [{"a": 1}]}', b'{"body": "a", "errors": []}']
)
def test_a_list_of_errors_does_not_make_a_notice_of_a_message_with_content(message):
    decoded = Decoder(Fields()).decode([message])
    assert (decoded.skipped, [failure.code for failure in decoded.failures]) == (0, ["no_text"])
