import pytest

from model_store.errors import TallybirdError
from worker.kafka.properties import read_properties

URL = "sasl.oauthbearer.token.endpoint.url"
OAUTH = (
    "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n"
    "sasl.oauthbearer.client.id=me\nsasl.oauthbearer.client.secret=hunter2\n"
)


def read(tmp_path, text, brokers=None):
    file = tmp_path / "kafka.properties"
    file.write_bytes(text.encode())
    return read_properties(file, brokers)


def test_a_file_as_a_provider_hands_it_out_is_read(tmp_path):
    properties = read(
        tmp_path,
        "\ufeff# Credentials\r\n\r\nbootstrap.servers=b:9092\r\nsecurity.protocol = sasl_ssl\r\n"
        "sasl.mechanisms=plain\r\nsasl.username=key\r\nsasl.password=a#b=c==\r\n",
    )
    assert properties["security.protocol"] == "SASL_SSL"
    assert properties["sasl.mechanism"] == "PLAIN"
    assert properties["sasl.password"] == "a#b=c=="


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (
            "sasl.pasword=hunter2",
            "line 1: unknown property sasl.pasword; did you mean sasl.password",
        ),
        ("enable.auto.commit=hunter2", "unknown property enable.auto.commit"),
        ("\nhunter2==", "line 2: expected name=value"),
        ("security.protocol=hunter2", "must be one of PLAINTEXT"),
        ("session.timeout.ms=hunter2", "milliseconds"),
        ("security.protocol=SSL\nssl.ca.location=hunter2", "does not exist"),
        ("sasl.password=hunter2", "no effect with security.protocol=PLAINTEXT"),
        ("security.protocol=SASL_SSL\nsasl.password=hunter2", "also needs sasl.mechanism"),
        ("sasl.password=${NOT_SET_ANYWHERE}", "needs the variable NOT_SET_ANYWHERE"),
        (OAUTH, "also needs sasl.oauthbearer.token.endpoint.url"),
        (f"{OAUTH}{URL}=http://login.example.com/hunter2", "must be https"),
        (f"{OAUTH}{URL}=https://me:hunter2@login.example.com/", "with no login"),
        (f"{OAUTH}{URL}=https://a.example\nsasl.password=hunter2", "no effect with sasl.mechanism"),
        ("sasl.oauthbearer.extensions=hunter2", "must be NAME=VALUE"),
    ],
)
def test_a_mistake_is_named_without_quoting_a_value(tmp_path, text, complaint):
    with pytest.raises(TallybirdError, match=complaint) as raised:
        read(tmp_path, text)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("written", "meant"),
    [("${PASSWORD}", "${a}b"), ("${env:PASSWORD}", "${a}b"), ("x${PASSWORD}", "x${PASSWORD}")],
)
def test_a_whole_value_can_come_from_the_environment(tmp_path, monkeypatch, written, meant):
    monkeypatch.setenv("PASSWORD", "${a}b\n")
    properties = read(tmp_path, f"security.protocol=SSL\nssl.key.password={written}")
    assert properties["ssl.key.password"] == meant


def test_given_brokers_win_over_the_file_even_if_they_are_the_default(tmp_path):
    assert read(tmp_path, "")["bootstrap.servers"] == "localhost:9092"
    given = read(tmp_path, "bootstrap.servers=production:9092", brokers="localhost:9092")
    assert given["bootstrap.servers"] == "localhost:9092"
