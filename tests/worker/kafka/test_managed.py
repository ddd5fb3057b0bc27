"""Kafka as providers run it: encrypted, authenticated, and with no right to create topics."""

import os
import shlex
import subprocess
import time
from types import SimpleNamespace
from unittest import mock

import pytest
from confluent_kafka import admin

from tests.pipeline import Pipeline, labelled, unlabelled
from tests.support import free_port, program, wait_until
from tests.worker.kafka.token_endpoint import LIFETIME_SECONDS, TokenEndpoint
from worker.local.broker import Broker

SECRET = "s3cret-Pa55word"
PLAIN_LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule"
SCRAM_LOGIN = "org.apache.kafka.common.security.scram.ScramLoginModule"
OAUTH = "org.apache.kafka.common.security.oauthbearer.OAuthBearer"


def make_certificates(folder):
    def openssl(arguments):
        command = [program("openssl"), *arguments.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    def issue(name, options):
        key = f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout {name}.key"
        openssl(f"req -x509 -days 2 -subj /CN={name} {key} -out {name}.pem {options}")

    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    # With no keyUsage, as most recipes make it. Python refuses that by default.
    issue("ca", "-nodes")
    issue("stranger", "-nodes")
    issue("server", f"-nodes {signed} -addext subjectAltName=IP:127.0.0.1")
    issue("client", f"-passout pass:{SECRET} {signed}")
    parts = [(folder / name).read_text() for name in ("server.key", "server.pem")]
    (folder / "keystore.pem").write_text("".join(parts))


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    make_certificates(folder)
    tokens = TokenEndpoint(folder, f"tallybird:{SECRET}")
    protocols = {"PLAINTEXT": "PLAINTEXT", "TLS": "SSL", "MUTUAL": "SSL", "LOGIN": "SASL_SSL"}
    ports = {name: free_port() for name in protocols}
    users = f'user_owner="{SECRET}" user_tenant="{SECRET}"'
    overrides = {
        "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
        "listener.security.protocol.map": ",".join(
            f"{name}:{protocol}"
            for name, protocol in [*protocols.items(), ("CONTROLLER", "PLAINTEXT")]
        ),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(folder / "keystore.pem"),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(folder / "ca.pem"),
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.login.oauthbearer.sasl.jaas.config": f"{OAUTH}LoginModule required;",
        "listener.name.login.oauthbearer.sasl.server.callback.handler.class": (
            f"{OAUTH}ValidatorCallbackHandler"
        ),
        # A connection then ends with its token, unless the client logs in again.
        "listener.name.login.oauthbearer.connections.max.reauth.ms": "3600000",
        "sasl.oauthbearer.jwks.endpoint.url": tokens.key_set.as_uri(),
        "sasl.oauthbearer.expected.audience": "kafka",
        "sasl.oauthbearer.expected.issuer": "tests",
        "listener.name.login.plain.sasl.jaas.config": f"{PLAIN_LOGIN} required {users};",
        "listener.name.login.scram-sha-512.sasl.jaas.config": f"{SCRAM_LOGIN} required;",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:owner;User:CN=client",
    }
    allowed = f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={tokens.key_set.as_uri()}"
    with (
        tokens,
        mock.patch.dict(os.environ, JDK_JAVA_OPTIONS=allowed),
        Broker(folder / "kafka", ports["PLAINTEXT"], overrides) as broker,
    ):
        scram = admin.ScramCredentialInfo(admin.ScramMechanism.SCRAM_SHA_512, 4096)
        user = admin.UserScramCredentialUpsertion("owner", scram, SECRET.encode())
        administrator = admin.AdminClient({"bootstrap.servers": broker.address})
        administrator.alter_user_scram_credentials([user])["owner"].result()
        yield SimpleNamespace(address=broker.address, folder=folder, ports=ports, tokens=tokens)


@pytest.fixture
def pipeline(secured, tmp_path, client):
    with Pipeline(secured.address, tmp_path, client) as fresh:
        yield fresh


def connect(pipeline, secured, kind, **changes):
    """Point the pipeline's commands at a secured listener."""
    login = {"security.protocol": "sasl_ssl", "sasl.username": "owner", "sasl.password": SECRET}
    listener, properties = {
        "tls": ("TLS", {}),
        "mutual": (
            "MUTUAL",
            {
                "ssl.certificate.location": secured.folder / "client.pem",
                "ssl.key.location": secured.folder / "client.key",
                "ssl.key.password": SECRET,
            },
        ),
        "plain": ("LOGIN", login | {"sasl.mechanisms": "PLAIN"}),
        "scram": ("LOGIN", login | {"sasl.mechanism": "SCRAM-SHA-512"}),
        "oauth": (
            "LOGIN",
            {
                "security.protocol": "SASL_SSL",
                "sasl.mechanism": "OAUTHBEARER",
                "sasl.oauthbearer.token.endpoint.url": secured.tokens.url,
                "sasl.oauthbearer.client.id": "tallybird",
                "sasl.oauthbearer.client.secret": "${KAFKA_SECRET}",
                "sasl.oauthbearer.scope": "kafka",
                "sasl.oauthbearer.extensions": "logicalCluster=a,identityPoolId=b",
                "https.ca.location": secured.folder / "ca.pem",
            },
        ),
    }[kind]
    base = {"security.protocol": "SSL", "ssl.ca.location": secured.folder / "ca.pem"}
    properties = base | properties | {name.replace("_", "."): v for name, v in changes.items()}
    file = pipeline.folder / "kafka.properties"
    file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    pipeline.environment["KAFKA_SECRET"] = SECRET
    pipeline.environment["TALLYBIRD_KAFKA_CONFIG"] = str(file)
    pipeline.environment["TALLYBIRD_BROKERS"] = f"127.0.0.1:{secured.ports[listener]}"


def does_the_job(pipeline):
    """Everything that the worker showed or wrote while doing it."""
    worker = pipeline.start("--verbose")
    pipeline.produce(labelled(9))
    worker.wait_version(9)
    pipeline.produce(unlabelled(1))
    assert pipeline.predictions(1)[0]["label"] == "good"
    pages = [worker.get(path) for path in ("/", "/metrics", "/status.json")]
    worker.stop()
    files = [path.read_text("latin-1") for path in worker.store.iterdir()]
    return "".join([worker.log, *pages, *files])


@pytest.mark.parametrize("kind", ["tls", "mutual", "plain", "scram"])
def test_the_worker_connects_and_shows_no_secret(pipeline, secured, kind):
    connect(pipeline, secured, kind)
    assert SECRET not in does_the_job(pipeline)


def test_oauth_outlives_its_tokens_and_an_endpoint_that_is_down(pipeline, secured):
    connect(pipeline, secured, "oauth")
    tokens, worker = secured.tokens, pipeline.start("--verbose")
    pipeline.produce([*labelled(9), *unlabelled(1)])
    pipeline.predictions(1)
    expiry = time.monotonic() + LIFETIME_SECONDS
    wait_until(lambda: time.monotonic() > expiry)
    pipeline.produce(unlabelled(1, start=1))
    pipeline.predictions(2)

    with mock.patch.object(tokens, "is_down", True):
        wait_until(lambda: "HTTP 503" in worker.get("/status.json"), seconds=180)
        shown = worker.get("/status.json") + worker.get("/metrics")
        pipeline.produce(unlabelled(1, start=2))
    assert sorted(each["id"] for each in pipeline.predictions(3)) == ["u0", "u1", "u2"]
    doctor = pipeline.command("doctor", "--verbose")
    worker.stop()
    shown += worker.log + doctor.stdout + doctor.stderr
    signatures = [token.rpartition(".")[2] for token in tokens.issued]
    assert [secret for secret in (SECRET, *signatures) if secret in shown] == []


@pytest.mark.parametrize("client", ["auto"])
@pytest.mark.parametrize(
    ("kind", "change", "cause"),
    [
        ("plain", {"sasl_password": f"{SECRET}!"}, "the login (sasl.username, sasl.password)"),
        ("mutual", {"ssl_key_password": f"{SECRET}!"}, "ssl.key.password"),
        ("tls", {"ssl_ca_location": "stranger.pem"}, "certificate verify failed"),
        ("oauth", {"sasl_oauthbearer_client_secret": f"{SECRET}!"}, "refused the login"),
        ("oauth", {"sasl_oauthbearer_scope": "another"}, "that the brokers accept"),
        ("oauth", {"https_ca_location": "stranger.pem"}, "certificate verify failed"),
    ],
)
def test_a_refused_connection_names_its_cause(pipeline, secured, kind, change, cause):
    change = {k: secured.folder / v if "location" in k else v for k, v in change.items()}
    connect(pipeline, secured, kind, **change)
    worker = pipeline.launch()
    assert cause in worker.failure()
    assert SECRET not in worker.log


def carry_out(pipeline, line):
    """Do what one of Kafka's own scripts would do with this command line."""
    script, *words = shlex.split(line)
    options = {}
    for word in words:
        name, _, value = word.removeprefix("--").partition("=")
        options.setdefault(name, []).append(value)
    if script == "kafka-topics.sh":
        config = dict(each.split("=") for each in options.get("config", []))
        pipeline.create(options["topic"][0], int(options["partitions"][0]), config)
        return
    (kind,) = options.keys() & {"topic", "group", "transactional-id"}
    resource = kind.upper().replace("-", "_"), options[kind][0]
    pattern = options.get("resource-pattern-type", ["literal"])[0].upper()
    for operation in options["operation"]:
        operation = operation.upper().replace("CONFIGS", "_CONFIGS")
        rule = admin.AclBinding(
            *resource, pattern, options["allow-principal"][0], "*", operation, "ALLOW"
        )
        pipeline.admin.create_acls([rule])[rule].result()


def follow_the_doctor(pipeline):
    advice = pipeline.command("doctor", check=False)
    assert advice.returncode == 1
    assert SECRET not in advice.stdout + advice.stderr
    for line in advice.stdout.splitlines():
        if line.startswith("kafka-"):
            assert "--command-config=" in line
            carry_out(pipeline, line)
    wait_until(lambda: pipeline.command("doctor", check=False).returncode == 0)


def test_what_doctor_asks_for_is_enough(pipeline, secured):
    connect(pipeline, secured, "plain", sasl_username="tenant")
    assert "doctor" in pipeline.launch().failure()
    follow_the_doctor(pipeline)
    does_the_job(pipeline)
    assert "labelled" in pipeline.command("doctor").stdout


def test_a_refusal_that_only_an_operator_can_cure_is_reported_until_it_is(pipeline, secured):
    connect(pipeline, secured, "plain", sasl_username="tenant")
    follow_the_doctor(pipeline)
    worker = pipeline.start()
    denial = "TOPIC", pipeline.output, "LITERAL", "User:tenant", "*", "WRITE", "DENY"
    rule, same = admin.AclBinding(*denial), admin.AclBindingFilter(*denial)
    pipeline.admin.create_acls([rule])[rule].result()
    wait_until(lambda: pipeline.admin.describe_acls(same).result())
    pipeline.produce(unlabelled(50))
    wait_until(lambda: worker.metric("tallybird_kafka_failures_total") >= 2)
    # The reconnection in between did not end the trouble.
    assert worker.metric("tallybird_trouble_seconds", reason="kafka_refused") > 0.5
    pipeline.admin.delete_acls([same])[same].result()
    assert len(pipeline.predictions(50)) == 50
    wait_until(lambda: worker.metric("tallybird_trouble_seconds") == 0)
