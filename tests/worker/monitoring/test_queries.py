import json
import urllib.request
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import msgpack
import pytest

from tests.pipeline import labelled
from worker.monitoring.endpoints import MAX_PREDICT_BYTES
from worker.monitoring.queries import MAX_MESSAGES


def post(served, path, body):
    status, text = served.request(path, body if type(body) is bytes else json.dumps(body).encode())
    return status, json.loads(text)


def test_predict_gives_the_topic_s_answer(pipeline):
    worker = pipeline.start("--keep", "lang", "--partitions", 1)
    pipeline.produce(labelled(300))
    worker.wait_version(300)
    messages = [
        b'{"id": 7, "text": "lovely staff, awful queue", "lang": "en"}',
        '{"data": {"id": "8", "text": "😡 rude &amp; awful"}}'.encode(),
        b'{"id_str": "9", "text": "cut", "extended_tweet": {"full_text": "plain usual day"}}',
        msgpack.packb({"id": "10", "text": "kind"}),
        b"[breaking] bare words, not lovely",
    ]
    pipeline.produce(messages)
    on_topic = [each | {"source": "http"} for each in pipeline.predictions(len(messages))]

    def predict(body):
        with urllib.request.urlopen(worker.url + "/predict", body) as response:
            assert response.headers["Tallybird-Model"] == "300"
            return json.load(response)

    assert list(map(predict, messages)) == on_topic
    assert predict(b"[%b]" % b",".join(messages[:3])) == on_topic[:3]


def test_each_message_of_an_array_is_answered_in_its_place_and_teaches_nothing(served):
    served.teach(10)
    array = [{"text": "awful", "label": "good"}, {"body": 1}, None, "lovely", 7]
    status, answers = post(served, "predict", array)

    assert status == 200
    assert [each.get("label") or each["error"] for each in answers] == [
        *("bad", "no_text", "skipped", "good", "not_an_object")
    ]
    assert served.model.version == 10
    assert post(served, "predict", []) == (200, [])


@pytest.mark.parametrize(
    ("body", "status", "error"),
    [
        (b"", 400, "skipped"),
        (b'{"text": ', 400, "invalid_json"),
        (b'[{"text": "a"},', 400, "invalid_json"),
        (b"[" * 100_000, 400, "too_deep"),
        (["a"] * (MAX_MESSAGES + 1), 413, "too_large"),
        (b"a" * (MAX_PREDICT_BYTES + 1), 413, "too_large"),
    ],
    ids=range(6),
)
def test_a_bad_request_is_told_why(served, body, status, error):
    served.teach(10)
    got, answer = post(served, "predict", body)

    assert (got, answer["error"]) == (status, error)


def test_one_connection_serves_many_requests_in_chunks_too(served):
    served.teach(10)
    with closing(HTTPConnection(urlsplit(served.url).netloc)) as connection:
        connection.connect()
        first = connection.sock
        for chunks, status in [(1, 200), (2, 200), (MAX_PREDICT_BYTES // 7_000 + 1, 413)]:
            connection.request("POST", "/predict", iter([b"lovely " * 1000] * chunks))
            assert connection.sock is first
            response = connection.getresponse()
            assert (response.status, "message" in json.load(response)) == (status, status != 200)


def test_a_worker_that_is_catching_up_does_not_answer_with_an_old_model(served):
    served.teach(10)
    served.monitor.ready = False

    assert post(served, "predict", b"lovely")[0] == 503
    assert served.request("predict")[0] == 405


def test_explain_takes_json_as_json_and_anything_else_as_the_tweet(served):
    served.learn(["😡😡", "text {nice}"], ["bad", "good"])

    assert post(served, "explain", {"text": "😡😡"}) == post(served, "explain", "😡😡".encode())
    assert post(served, "explain", {"text": "😡😡"})[1]["label"] == "bad"
    assert post(served, "explain", b"{nice}")[1]["label"] == "good"
    assert post(served, "explain", {"body": 1})[1]["error"] == "no_text"
    assert post(served, "explain", b"unheard of")[1]["known_words"] == 0
