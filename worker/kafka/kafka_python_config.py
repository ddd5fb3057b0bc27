"""The properties file, translated for kafka-python."""

import ssl
from functools import cache
from pathlib import Path
from typing import Any

from model_store.errors import TallybirdError
from worker.kafka.base import METADATA_SECONDS, REQUEST_SECONDS
from worker.kafka.kafka_python_patches import network_client
from worker.kafka.oauth import TokenProvider
from worker.kafka.properties import Properties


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
        "sasl_oauth_token_provider": token_provider(properties),
        "kafka_client": network_client,
        "bootstrap_timeout_ms": 10_000,
        "request_timeout_ms": int(REQUEST_SECONDS * 1000),
        "metadata_max_age_ms": int(METADATA_SECONDS * 1000),
        "reconnect_backoff_max_ms": 1_000,
    }


def token_provider(properties: Properties) -> TokenProvider | None:
    """One for all the clients of a process, so that they share a token."""
    is_oauth = properties.get("sasl.mechanism") == "OAUTHBEARER"
    return _shared_provider(frozenset(properties.items())) if is_oauth else None


@cache
def _shared_provider(items: frozenset[tuple[str, str]]) -> TokenProvider:
    properties = dict(items)
    return TokenProvider(properties, _trusting(properties.get("https.ca.location")))


def _tls_context(properties: Properties) -> ssl.SSLContext:
    context = _trusting(properties.get("ssl.ca.location"))
    context.check_hostname = properties.get("ssl.endpoint.identification.algorithm") != "none"
    if certificate := properties.get("ssl.certificate.location"):
        # An empty password stops OpenSSL from prompting on the terminal.
        password = properties.get("ssl.key.password", "")
        try:
            context.load_cert_chain(certificate, properties.get("ssl.key.location"), password)
        except OSError as error:
            raise TallybirdError(
                f"cannot load the TLS certificate and key ({error}); they must be PEM, and "
                "ssl.key.password must open the key"
            ) from error
    return context


def _trusting(authority: str | None) -> ssl.SSLContext:
    try:
        if authority and Path(authority).is_dir():
            context = ssl.create_default_context(capath=authority)
        else:
            context = ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise TallybirdError(f"cannot load {authority} ({error}); it must be PEM") from error
    # Python refuses a CA with no keyUsage, which Kafka's other clients accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
