"""Reads Protobuf records with nothing but their schema."""

import base64
import io
import logging
import re
import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

# Importing this also loads the .proto files that registries take for granted, such as Google's.
import confluent_kafka.schema_registry.protobuf  # noqa: F401
import grpc_tools  # noqa: F401  (run below; if it is missing, say so at the start)
from confluent_kafka.schema_registry.common.serde import SchemaId
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

_MAIN = "tallybird-main.proto"
_IMPORT = re.compile(r"""\bimport\s+(?:public\s+|weak\s+)?["']([^"']+)["']""")
_BASE64 = re.compile(r"[A-Za-z0-9+/=]+")
_ANY_ID = bytes(5)

log = logging.getLogger(__name__)


def reader(text: str | None, referenced: Mapping[str, str]) -> Callable[[bytes], Any]:
    """Raises `ValueError` if the schema is not Protobuf."""
    files: dict[str, Any] = {}
    pool = descriptor_pool.DescriptorPool()
    try:
        for name, each in {**referenced, _MAIN: text or ""}.items():
            if name not in files:
                files[name] = _descriptor(name, each, files)
        for file in files.values():
            pool.Add(file)
    except (DecodeError, TypeError) as error:
        raise ValueError(error) from None

    @cache
    def message_class(*indexes: int) -> Any:
        """A record starts with the place of its message in the schema."""
        found = pool.FindFileByName(_MAIN).message_types_by_name[
            files[_MAIN].message_type[indexes[0]].name
        ]
        for index in indexes[1:]:
            found = found.nested_types[index]
        _warn_of_lost_zeros(found)
        return GetMessageClass(found)

    def read(record: bytes) -> Any:
        place = SchemaId("PROTOBUF")
        body = place.from_bytes(io.BytesIO(_ANY_ID + record)).read()
        message = message_class(*place.message_indexes or ()).FromString(body)
        return MessageToDict(message, preserving_proto_field_name=True, descriptor_pool=pool)

    return read


def _descriptor(name: str, text: str, files: dict[str, Any]) -> Any:
    """Confluent's Python client registers a compiled schema, and its Java client the source."""
    if _BASE64.fullmatch(text):
        file = FileDescriptorProto.FromString(base64.b64decode(text))
        _add_well_known(file.dependency, files)
    else:
        _add_well_known(_IMPORT.findall(text), files)
        file = _compiled(text, files)
    file.name = name
    return file


def _add_well_known(names: list[str], files: dict[str, Any]) -> None:
    for name in names:
        if name not in files:
            try:
                known = descriptor_pool.Default().FindFileByName(name)
            except KeyError:
                continue  # If it is really needed, the compiler or the pool will say so.
            file = FileDescriptorProto.FromString(known.serialized_pb)
            _add_well_known(file.dependency, files)
            files[name] = file


def _compiled(source: str, files: dict[str, Any]) -> Any:
    with TemporaryDirectory() as folder:
        Path(folder, _MAIN).write_text(source, encoding="utf-8")
        Path(folder, "in").write_bytes(FileDescriptorSet(file=files.values()).SerializeToString())
        options = ["--proto_path=.", "--descriptor_set_in=in", "--descriptor_set_out=out", _MAIN]
        protoc = [sys.executable, "-m", "grpc_tools.protoc", *options]
        result = subprocess.run(protoc, cwd=folder, capture_output=True, text=True)
        if result.returncode:
            raise ValueError(result.stderr.strip())
        return FileDescriptorSet.FromString(Path(folder, "out").read_bytes()).file[0]


def _warn_of_lost_zeros(message: Any) -> None:
    label = message.fields_by_name.get("label")
    if label and not (label.has_presence or label.is_repeated or label.type == label.TYPE_STRING):
        log.warning(
            "Protobuf leaves out a label that is 0, false or an enum's first value, so such a "
            "message counts as unlabelled. If that is a class, declare %s `optional`",
            label.full_name,
        )
