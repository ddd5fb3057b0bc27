"""A real schema registry on loopback, and Confluent's serialisers to write against it."""

import hashlib
import json
import subprocess
import tarfile
import urllib.request
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from jgo.maven import MavenContext

from model_store.cache import user_cache
from tests.support import free_port, program, wait_until

VERSION = "2.3.1.Final"
SHA256 = "be3a1b4358cf0e4a1b11a8a4dca04ea9c25f575fb70a9fc93d3f2df0f8fbbfd8"
NAMES = ("id", "text", "label")


def runner():
    """The folder appears whole or not at all."""
    folder = user_cache() / f"apicurio-{VERSION}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            maven = MavenContext(repo_cache=Path(scratch, "repository"))
            release = maven.project("io.apicurio", "apicurio-registry-app").at_version(VERSION)
            packed = release.artifact("all", "tar.gz").resolve()
            assert hashlib.sha256(packed.read_bytes()).hexdigest() == SHA256
            with tarfile.open(packed) as archive:
                archive.extractall(Path(scratch, "unpacked"), filter="data")
            with suppress(OSError):  # Another process was quicker.
                Path(scratch, "unpacked").rename(folder)
    return folder / f"apicurio-registry-app-{VERSION}-runner.jar"


class Apicurio:
    """It keeps its schemas in `folder`, so they outlast a restart."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}/apis/ccompat/v6"
        self.client = SchemaRegistryClient({"url": self.url})
        self.process = None

    def start(self):
        if self.process and self.process.poll() is None:
            return
        properties = {
            "quarkus.http.host": "127.0.0.1",
            "quarkus.http.port": self.port,
            "quarkus.datasource.jdbc.url": f"jdbc:h2:file:{self.folder}/db;WRITE_DELAY=0",
        }
        options = [f"-D{name}={value}" for name, value in properties.items()]
        command = [program("java"), "-Xmx400m", "-XX:+UseSerialGC", *options, "-jar", runner()]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder)
        wait_until(self._answers, seconds=240)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(OSError), urllib.request.urlopen(f"{self.url}/subjects", timeout=30):
            return True

    def avro(self, subject, *more_fields, **config):
        fields = [{"name": name, "type": ["null", "string"], "default": None} for name in NAMES]
        schema = {"type": "record", "name": "Tweet", "fields": [*fields, *more_fields]}
        return writer(AvroSerializer(self.client, json.dumps(schema), conf=config), subject)

    def json(self, subject):
        schema = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Tweet"}
        schema |= {"type": "object", "properties": {"text": {"type": "string"}}}
        return writer(JSONSerializer(json.dumps(schema), self.client), subject)

    def protobuf(self, subject, **config):
        """The tweet is not the schema's first message, so each record starts with its index."""
        fields = "".join(
            f'field {{ name: "{name}" number: {at} type: TYPE_STRING label: LABEL_OPTIONAL }}'
            for at, name in enumerate(NAMES, 1)
        )
        file = text_format.Parse(
            'name: "tweet.proto" package: "test" syntax: "proto3" message_type { name: "Other" }'
            f'message_type {{ name: "Tweet" {fields} }}',
            descriptor_pb2.FileDescriptorProto(),
        )
        described = descriptor_pool.DescriptorPool().Add(file).message_types_by_name["Tweet"]
        tweet = message_factory.GetMessageClass(described)
        write = writer(ProtobufSerializer(tweet, self.client, config), subject)
        return lambda message: write(tweet(**message))

    def read_avro(self, topic, value, headers=None):
        context = SerializationContext(topic, MessageField.VALUE, headers)
        return AvroDeserializer(self.client)(value, context)


def writer(serialiser, subject):
    """Gives a message's value and headers."""

    def write(message):
        context = SerializationContext(subject, MessageField.VALUE, [])
        return serialiser(message, context), context.headers

    return write


def _id_in_header(record, context, schema_id):
    """As Confluent's own does, but with a number: this registry has no GUIDs."""
    context.headers.append(("__value_schema_id", schema_id.id_to_bytes()))
    return record


IN_HEADER = {"schema.id.serializer": _id_in_header}
