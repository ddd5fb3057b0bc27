"""The `--kafka-config` file: librdkafka's property names, for either client."""

import difflib
import re
import ssl
from pathlib import Path
from typing import Any

from model_store.errors import TallybirdError
from worker.kafka.base import METADATA_SECONDS, REQUEST_SECONDS
from worker.kafka.kafka_python_patches import network_client

Properties = dict[str, str]

# Short enough that a dead worker holds up neither its partitions nor its readers for long.
TIMEOUTS = {
    "session.timeout.ms": "10000",
    "heartbeat.interval.ms": "500",
    "max.poll.interval.ms": "120000",
    "transaction.timeout.ms": "10000",
}
_DEFAULTS = TIMEOUTS | {
    "bootstrap.servers": "localhost:9092",
    "client.id": "tallybird",
    "security.protocol": "PLAINTEXT",
}
_CHOICES = {
    "security.protocol": ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"),
    "sasl.mechanism": ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"),
    "ssl.endpoint.identification.algorithm": ("https", "none"),
    "compression.type": ("none", "gzip", "snappy", "lz4", "zstd"),
}
_FILES = ("ssl.ca.location", "ssl.certificate.location", "ssl.key.location")
_SASL = ("sasl.mechanism", "sasl.username", "sasl.password")
_ALIASES = {"sasl.mechanisms": "sasl.mechanism", "compression.codec": "compression.type"}
KNOWN = sorted({*_DEFAULTS, *_CHOICES, *_FILES, *_SASL, "ssl.key.password"})


def read_properties(path: Path | None, brokers: str | None = None) -> Properties:
    """`brokers` over the file over the defaults. No error quotes a value: it may be a secret."""
    properties = dict(_DEFAULTS)
    if path:
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        for number, line in enumerate(map(str.strip, lines), start=1):
            if line and not line.startswith("#"):
                name, value = _parse(line, f"{path}, line {number}")
                properties[name] = value
        _check_security(properties, path)
    if brokers:
        properties["bootstrap.servers"] = brokers
    return properties


def _parse(line: str, place: str) -> tuple[str, str]:
    match = re.fullmatch(r"([a-z]+(?:[._][a-z0-9]+)+)\s*=\s*(.*)", line)
    if match is None:
        raise TallybirdError(f"{place}: expected name=value, such as security.protocol=SSL")
    name, value = _ALIASES.get(match[1], match[1]), match[2]
    if name not in KNOWN:
        nearest = difflib.get_close_matches(name, KNOWN, n=1, cutoff=0.8)
        cure = f"did you mean {nearest[0]}?" if nearest else f"use {', '.join(KNOWN)}"
        raise TallybirdError(f"{place}: unknown property {name}; {cure}")
    if name in _CHOICES:
        spellings = {choice.lower(): choice for choice in _CHOICES[name]}
        if value.lower() not in spellings:
            raise TallybirdError(f"{place}: {name} must be one of {', '.join(_CHOICES[name])}")
        return name, spellings[value.lower()]
    if name in TIMEOUTS and not re.fullmatch(r"[1-9][0-9]{0,7}", value):
        raise TallybirdError(f"{place}: {name} must be a whole number of milliseconds")
    if name in _FILES and not Path(value).exists():
        raise TallybirdError(f"{place}: the file named by {name} does not exist")
    return name, value


def _check_security(properties: Properties, path: Path) -> None:
    """Credentials that the protocol would ignore mean a connection less safe than intended."""
    protocol = properties["security.protocol"]
    for name in properties:
        layer = name.partition(".")[0].upper()
        if layer in ("SSL", "SASL") and layer not in protocol:
            raise TallybirdError(
                f"{path}: {name} has no effect with security.protocol={protocol}; "
                f"choose a protocol with {layer}"
            )
    if "SASL" in protocol and (missing := [name for name in _SASL if name not in properties]):
        raise TallybirdError(f"{path}: {protocol} also needs {', '.join(missing)}")


def for_kafka_python(properties: Properties) -> dict[str, Any]:
    """The arguments that kafka-python's consumer, producer and admin client all take."""
    protocol = properties["security.protocol"]
    return {
        "bootstrap_servers": [host.strip() for host in properties["bootstrap.servers"].split(",")],
        "client_id": properties["client.id"],
        "security_protocol": protocol,
        "ssl_context": _tls_context(properties) if "SSL" in protocol else None,
        "sasl_mechanism": properties.get("sasl.mechanism"),
        "sasl_plain_username": properties.get("sasl.username"),
        "sasl_plain_password": properties.get("sasl.password"),
        "kafka_client": network_client,
        "bootstrap_timeout_ms": 10_000,
        "request_timeout_ms": int(REQUEST_SECONDS * 1000),
        "metadata_max_age_ms": int(METADATA_SECONDS * 1000),
        "reconnect_backoff_max_ms": 1_000,
    }


def _tls_context(properties: Properties) -> ssl.SSLContext:
    try:
        authority = properties.get("ssl.ca.location")
        if authority and Path(authority).is_dir():
            context = ssl.create_default_context(capath=authority)
        else:
            context = ssl.create_default_context(cafile=authority)
        if certificate := properties.get("ssl.certificate.location"):
            # An empty password stops OpenSSL from prompting on the terminal.
            password = properties.get("ssl.key.password", "")
            context.load_cert_chain(certificate, properties.get("ssl.key.location"), password)
    except OSError as error:
        raise TallybirdError(
            f"cannot load the TLS files ({error}); they must be PEM, and ssl.key.password must "
            "open the key"
        ) from error
    # Python 3.13 began to refuse a CA with no keyUsage, which Kafka's other clients accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.check_hostname = properties.get("ssl.endpoint.identification.algorithm") != "none"
    return context
