import json
from contextlib import suppress

import msgpack
import pytest

from worker.messages.decoder import Decoder
from worker.messages.fields import Fields
from worker.messages.refusals import RefusalError
from worker.messages.rewriter import Rewriter


@pytest.mark.parametrize("serialise", [lambda each: json.dumps(each).encode(), msgpack.packb])
@pytest.mark.parametrize("mood", ["glad", None])
def test_a_rewritten_message_suits_a_worker_with_the_same_options_or_none(serialise, mood):
    fields = Fields(text_field="post.body", label_field="mood", id_field="key")
    message = {"post": {"body": "é"}, "mood": mood, "key": 7, "lang": "fr"}
    misleading = {"label": "other", "id_str": "8", "full_text": "other"}
    value, _ = Rewriter(fields, None)(serialise(message | misleading), [])
    for options in (fields, Fields()):
        rows = Decoder(options).decode([value]).rows
        assert (rows.ids, rows.texts, rows.labels) == (["7"], ["é"], [mood])
    assert message.items() <= json.loads(value).items()


def test_a_rewritten_message_names_no_schema():
    headers = [("__value_schema_id", bytes(5)), ("trace", b"7")]
    assert Rewriter(Fields("body"), None)(b'{"body": "a"}', headers)[1] == [("trace", b"7")]


def test_a_message_that_is_very_deep_is_rewritten_or_refused():
    deep = b"\x82\xa4body\xa1a\xa1x" + b"\x91" * 1010 + b"\x01"
    with suppress(RefusalError):  # How deep `json` goes depends on the version of Python.
        assert b'"text":"a"' in Rewriter(Fields("body"), None)(deep, [])[0]
