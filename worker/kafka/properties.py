"""The `--kafka-config` file: librdkafka's property names, for either client."""

import difflib
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from model_store.errors import TallybirdError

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
    "sasl.mechanism": ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"),
    "sasl.oauthbearer.method": ("oidc",),
    "ssl.endpoint.identification.algorithm": ("https", "none"),
    "compression.type": ("none", "gzip", "snappy", "lz4", "zstd"),
}
_FILES = ("ssl.ca.location", "ssl.certificate.location", "ssl.key.location", "https.ca.location")
_NUMBERS = dict.fromkeys(TIMEOUTS, "milliseconds") | {
    "fetch.max.bytes": "bytes",
    "queued.min.messages": "messages",
}
_TOKEN_URL = "sasl.oauthbearer.token.endpoint.url"
_PASSWORD_LOGIN = ("sasl.username", "sasl.password")
_OAUTH_LOGIN = (_TOKEN_URL, "sasl.oauthbearer.client.id", "sasl.oauthbearer.client.secret")
_OAUTH_EXTRAS = (
    "sasl.oauthbearer.method",
    "sasl.oauthbearer.scope",
    "sasl.oauthbearer.extensions",
    "https.ca.location",
)
_FORMS = {
    _TOKEN_URL: (
        r"https?://([\w.-]+|\[::1\])(:[0-9]{1,5})?(/[!-~]*)?",
        "a URL such as https://HOST/token, with no login",
    ),
    "sasl.oauthbearer.extensions": (r"[A-Za-z]+=[^,]+(,[A-Za-z]+=[^,]+)*", "NAME=VALUE,NAME=VALUE"),
    **{name: (r"[1-9][0-9]{0,7}", f"a whole number of {unit}") for name, unit in _NUMBERS.items()},
}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_ALIASES = {"sasl.mechanisms": "sasl.mechanism", "compression.codec": "compression.type"}
KNOWN = sorted(
    {*_DEFAULTS, *_CHOICES, *_FILES, *_FORMS, *_PASSWORD_LOGIN, *_OAUTH_LOGIN, *_OAUTH_EXTRAS}
    | {"ssl.key.password", "client.rack"}
)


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
    if variable := re.fullmatch(r"\$\{(?:env:)?([A-Za-z_]\w*)\}", value):
        # A secret that came from a file often ends in a line break.
        value = os.environ.get(variable[1], "").rstrip("\r\n")
        if not value:
            raise TallybirdError(
                f"{place}: {name} needs the variable {variable[1]}, which is not set"
            )
    if name in _CHOICES:
        spellings = {choice.lower(): choice for choice in _CHOICES[name]}
        if value.lower() not in spellings:
            raise TallybirdError(f"{place}: {name} must be one of {', '.join(_CHOICES[name])}")
        return name, spellings[value.lower()]
    if name in _FORMS and not re.fullmatch(_FORMS[name][0], value):
        raise TallybirdError(f"{place}: {name} must be {_FORMS[name][1]}")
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
    is_oauth = properties.get("sasl.mechanism") == "OAUTHBEARER"
    needed = ("sasl.mechanism", *(_OAUTH_LOGIN if is_oauth else _PASSWORD_LOGIN))
    if "SASL" in protocol and (missing := [name for name in needed if name not in properties]):
        raise TallybirdError(f"{path}: {protocol} also needs {', '.join(missing)}")
    for name in _PASSWORD_LOGIN if is_oauth else (*_OAUTH_LOGIN, *_OAUTH_EXTRAS):
        if name in properties:
            having = "with" if is_oauth else "without"
            raise TallybirdError(
                f"{path}: {name} has no effect {having} sasl.mechanism=OAUTHBEARER"
            )
    url = urlsplit(properties.get(_TOKEN_URL, ""))
    if url.scheme == "http" and "SSL" in protocol and url.hostname not in _LOOPBACK:
        raise TallybirdError(
            f"{path}: {_TOKEN_URL} must be https, or the secret travels unencrypted"
        )
