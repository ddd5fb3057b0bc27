"""One file, so that one registry serves all of it."""

import base64
import io
import json
import ssl
import subprocess
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro
import numpy as np
import pytest
import requests
from confluent_kafka.schema_registry import Schema, SchemaReference

from model_store.data import Predictions
from model_store.errors import TallybirdError
from tests.pipeline import labelled, unlabelled
from tests.support import free_port, program, wait_until
from tests.worker.registry.apicurio import IN_HEADER, Apicurio
from worker.messages.decoder import Decoder
from worker.messages.encoder import Encoder
from worker.messages.fields import Fields
from worker.messages.rows import Rows
from worker.registry.access import RegistryAccess

pytestmark = pytest.mark.slow

TWEET = {"id": "1", "text": "très bien", "label": "good"}
READ = ("1", "très bien", "good")
SECRET = "s3cret/word"


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    registry = Apicurio(tmp_path_factory.mktemp("registry"))
    yield registry
    if registry.process:
        registry.stop()


@pytest.fixture
def apicurio(started):
    started.start()
    return started


def outcome(url, value, headers=None, fields=None, **access):
    schemas = RegistryAccess(schema_registry=url, **access).open()
    rows, _, failures = Decoder(fields or Fields(), schemas=schemas).decode([value], [headers])
    return failures[0].code if failures else (rows.ids[0], rows.texts[0], rows.labels[0])


def prefix(number):
    return b"\0" + number.to_bytes(4)


def formats(apicurio, subject):
    return [
        apicurio.avro(f"{subject}.avro"),
        apicurio.avro(f"{subject}.avro", **IN_HEADER),
        apicurio.protobuf(f"{subject}.protobuf"),
        apicurio.protobuf(f"{subject}.protobuf", **IN_HEADER),
        apicurio.json(f"{subject}.json"),
    ]


def test_each_format_is_read_and_a_broken_record_is_refused(apicurio):
    for write in formats(apicurio, "plain"):
        value, headers = write(TWEET)
        assert outcome(apicurio.url, value, headers) == READ
        for broken in (value[:-2], value + b"\xff"):
            assert outcome(apicurio.url, broken, headers) in ("invalid_record", "invalid_json")


def test_a_record_in_a_batch_is_read_as_it_is_alone(apicurio):
    odd = [{"text": "no id"}, {"id": "2", "label": "good"}, TWEET | {"label": " padded "}]
    messages = [write(each) for write in formats(apicurio, "batch") for each in [TWEET, *odd]]
    messages += [(value[:-2], headers) for value, headers in messages[::4]]
    messages += [(b'{"text": "half \\ud83d"}', None), (b"bare words", None), (None, None)]
    decoder = Decoder(Fields(), schemas=RegistryAccess(schema_registry=apicurio.url).open())
    rows, _, _ = decoder.decode(*zip(*messages, strict=True))
    posts = {at: post for at, each in enumerate(messages) if (post := decoder.post(*each))}
    assert len(posts) == 17
    assert list(zip(rows.positions, rows.ids, rows.texts, rows.labels, strict=True)) == [
        (at, post.id, post.text, post.label) for at, post in posts.items()
    ]


@pytest.mark.parametrize("schema_id", [prefix(99_999), prefix(2**32 - 1), b"\x01" + bytes(16)])
def test_a_schema_that_the_registry_lacks_is_refused(apicurio, schema_id):
    assert outcome(apicurio.url, schema_id + b"\x04hi") == "unknown_schema"


def test_protobuf_source_is_compiled_with_its_imports(apicurio, caplog):
    register = apicurio.client.register_schema
    register("post", Schema('syntax = "proto3"; message Post { string body = 1; }', "PROTOBUF"))
    source = """syntax = "proto3";
        import "blog/post.proto";
        import "google/protobuf/timestamp.proto";
        message Outer {
          message Event { Post post = 1; Mood label = 2; google.protobuf.Timestamp at = 3; }
        }
        enum Mood { UNSET = 0; GLAD = 1; }"""
    number = register(
        "event", Schema(source, "PROTOBUF", [SchemaReference("blog/post.proto", "post", 1)])
    )
    record = b"\x04\x00\x00" + b"\x0a\x04\x0a\x02hi" + b"\x10\x01" + b"\x1a\x02\x08\x01"
    fields = Fields(text_field="post.body")
    assert outcome(apicurio.url, prefix(number) + record, None, fields) == (None, "hi", "GLAD")
    assert "declare Outer.Event.label `optional`" in caplog.text


def test_avro_may_refer_to_other_schemas_and_hold_any_time(apicurio):
    post = {"type": "record", "name": "Post", "fields": [{"name": "text", "type": "string"}]}
    fields = [
        {"name": "data", "type": "Post"},
        {"name": "id", "type": {"type": "string", "logicalType": "uuid"}},
        {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    ]
    event = {"type": "record", "name": "Event", "fields": fields}
    apicurio.client.register_schema("avro-post", Schema(json.dumps(post), "AVRO"))
    referring = Schema(json.dumps(event), "AVRO", [SchemaReference("Post", "avro-post", 1)])
    number = apicurio.client.register_schema("avro-event", referring)
    fields[0]["type"] = post
    content = {"data": {"text": "hi"}, "id": str(uuid.UUID(int=7)), "at": 2**62}
    fastavro.schemaless_writer(record := io.BytesIO(), event, content)
    assert outcome(apicurio.url, prefix(number) + record.getvalue()) == (content["id"], "hi", None)


def test_kept_fields_of_any_type_fit_the_predictions_schema(apicurio):
    registry = RegistryAccess(schema_registry=apicurio.url).open()
    kept = {"user.id": 2**63, "geo": {"at": [1.5]}, "source": True, "2nd": 1, "text": "a"}
    encoder = Encoder(registry.avro_writer(["kept"], of_predictions=True))
    encoder.prepare(list(kept))
    rows = Rows([0], [None], ["a"], [None], kept=[kept])
    for classes, table in [([], [[]]), (['a "b"', "c"], [[0.25, 0.75]])]:
        predictions = Predictions(classes, np.array(table), np.array([1]), 7, 0, 0)
        [value] = encoder.encode(rows, predictions, ["in/0/0"])
        assert apicurio.read_avro("kept", value) == {
            **dict.fromkeys(("id", "label", "confidence", "review")),
            **({"label": "c", "confidence": 0.75} if classes else {}),
            "probabilities": dict(zip(classes, table[0], strict=True)),
            "model": 7,
            "source": "in/0/0",
            "text": "a",
            "input_source": True,
            "user_id": str(2**63),
            "geo": '{"at":[1.5]}',
            "_2nd": 1,
        }
    assert apicurio.client.get_versions("kept-value") == [1]


@contextmanager
def gateway(apicurio, folder):
    """The registry behind TLS, a client certificate and a login. A GUID is its id, padded."""
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout both.pem -out both.pem"
    request = f"req -x509 -days 2 -subj /CN=r -addext subjectAltName=IP:127.0.0.1 {key}"
    subprocess.run(
        [program("openssl"), *request.split()], cwd=folder, check=True, capture_output=True
    )

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = 401, b'{"error_code": 401, "message": "Unauthorized"}'
            if self.headers["Authorization"] == "Basic " + login:
                path, _, guid = self.path.rstrip("?").partition("guids/")
                answer = requests.get(apicurio.url + path + (guid and f"ids/{uuid.UUID(guid).int}"))
                status, body = answer.status_code, answer.content
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    login = base64.b64encode(f"ann:{SECRET}".encode()).decode()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "both.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_cert_chain(folder / "both.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_tls_a_login_and_a_guid_work_and_no_secret_is_shown(apicurio, tmp_path, caplog):
    caplog.set_level("DEBUG")
    value, _ = apicurio.avro("secured")(TWEET)
    guid = [("__value_schema_id", b"\x01" + value[1:5].rjust(16, b"\0"))]
    pem = tmp_path / "both.pem"
    tls = {"schema_registry_ca": pem, "schema_registry_certificate": pem}
    with gateway(apicurio, tmp_path) as host:
        in_url = f"https://ann:{SECRET.replace('/', '%2F')}@{host}"
        assert outcome(in_url, value, **tls) == READ
        login = {"schema_registry_login": f"ann:{SECRET}"}
        assert outcome(f"https://{host}", value[5:], guid, **tls, **login) == READ
        for url, access, cause in [
            (in_url.replace("ann", "bo"), tls, "Unauthorized"),
            (in_url, {}, "CERTIFICATE_VERIFY_FAILED"),
            (f"https://ann:{SECRET}@{host}", tls, "must be a URL"),
        ]:
            with pytest.raises(TallybirdError, match=cause) as raised:
                outcome(url, value, **access)
            assert "s3cret" not in str(raised.value) + caplog.text


def test_a_wrong_address_refuses_no_message(apicurio):
    value, _ = apicurio.avro("astray")(TWEET)
    for url in (apicurio.url.removesuffix("/v6"), f"http://127.0.0.1:{free_port()}"):
        with pytest.raises(TallybirdError, match="cannot use the schema registry"):
            outcome(url, value)


def test_workers_read_each_format_and_write_avro_through_a_restart(apicurio, each_pipeline):
    pipeline = each_pipeline
    producer = pipeline.producer()

    def produce(messages):
        for value, headers in messages:
            producer.produce(pipeline.input, value, headers=headers, partition=0)
        assert producer.flush(60) == 0

    def in_turn(writers, messages):
        return [writers[at % len(writers)](each) for at, each in enumerate(messages)]

    def waits_for_the_registry(worker):
        return worker.metric("tallybird_trouble_seconds", reason="registry_unavailable")

    options = ["--schema-registry", apicurio.url, "--output-format", "avro", "--keep", "lang"]
    worker = pipeline.start(*options)
    writers = formats(apicurio, pipeline.group)
    produce(in_turn(writers, labelled(100) + unlabelled(50)))
    produce([(prefix(99_999) + b"\x04hi", None), (writers[0](TWEET)[0][:-2], None)])
    pipeline.wait_for(pipeline.dead_letters, 2)

    lang = {"name": "lang", "type": "string", "default": "en"}
    evolved = apicurio.avro(f"{pipeline.group}.avro", lang)
    later = in_turn([evolved, *writers], labelled(50, start=100) + unlabelled(50, start=50))
    apicurio.stop()
    produce(later)
    wait_until(lambda: waits_for_the_registry(worker))
    assert worker.get("/healthz")
    wait_until(lambda: "Waiting: cannot use the schema registry" in worker.log)
    worker.stop()
    worker = pipeline.launch(*options)
    wait_until(lambda: waits_for_the_registry(worker))
    apicurio.start()

    predictions = [
        apicurio.read_avro(pipeline.output, each.value(), each.headers())
        for each in pipeline.wait_for(pipeline.output, 100)
    ]
    assert sorted(each["id"] for each in predictions) == sorted(f"u{n}" for n in range(100))
    assert {each["label"] for each in predictions} == {"good"}
    assert {each["lang"] for each in predictions} == {None, "en"}
    letters = [dict(each.headers()) for each in pipeline.read(pipeline.dead_letters)]
    assert [each["tallybird.error"] for each in letters] == [b"unknown_schema", b"invalid_record"]
    wait_until(lambda: not waits_for_the_registry(worker))
    worker.stop()
    assert pipeline.inspect()["digest"] == pipeline.learned_digest(labelled(150))


def test_a_file_sent_as_avro_is_classified_and_a_verdict_finds_its_tweet(apicurio, pipeline):
    avro = ["--schema-registry", apicurio.url, "--output-format", "avro"]
    rows = [*labelled(30), *unlabelled(2)]
    (pipeline.folder / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (pipeline.folder / "verdicts.csv").write_text("id,label\nu1,fine\n")
    worker = pipeline.start(*avro, "--audit-rate", "1")
    pipeline.command("send", "a.jsonl", *avro)
    review_topic = f"{pipeline.group}.review"
    reviews = [
        apicurio.read_avro(review_topic, each.value())
        for each in pipeline.wait_for(review_topic, 2)
    ]
    assert {(each["text"], each["review"]) for each in reviews} == {
        (row["text"], "audit") for row in rows[30:]
    }
    assert " 0 unreadable" in pipeline.command("doctor", *avro[:2]).stdout
    pipeline.command("send", "verdicts.csv", "--verdicts", *avro)
    worker.wait_version(31)
    worker.stop()
    last = json.loads(pipeline.command("journal").stdout.splitlines()[-1])
    assert (rows[31] | {"label": "fine"}).items() <= last.items()
