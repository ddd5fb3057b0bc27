import json
import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

from model_store.errors import TallybirdError
from model_store.model import Model
from model_store.settings import Settings
from worker.monitoring.endpoints import MAX_EXPLAIN_BYTES
from worker.monitoring.monitor import STALL_SECONDS
from worker.monitoring.server import MAX_CONNECTIONS, serve


def test_health_follows_the_loop(served, monkeypatch):
    assert served.request("healthz") == (200, "ok\n")
    real_clock = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: real_clock() + STALL_SECONDS)
    assert served.request("healthz")[0] == 503
    served.monitor.turned()
    assert served.request("healthz")[0] == 200


def test_the_checks_answer_while_the_loop_holds_the_model(served):
    with served.lock:
        assert served.request("healthz")[0] == served.request("readyz")[0] == 200
        served.monitor.ready = False
        assert served.request("readyz")[0] == 503


def test_a_tweet_is_explained_and_teaches_nothing(served):
    assert served.request("explain", b"lovely")[0] == 503
    served.teach(10)
    digest = served.model.digest()

    explanation = json.loads(served.request("explain", b"lovely novel \xff staff")[1])
    assert explanation["label"] == "good"
    assert explanation["words"][0]["word"] == "lovely"
    assert served.model.digest() == digest


def test_declared_classes_are_not_enough_to_explain_with(served):
    served.model = Model(Settings.from_preset(preset="plain", classes=("good", "bad")))
    assert served.request("explain", b"lovely")[0] == 503


def test_a_tweet_past_the_limit_is_refused(served):
    served.teach(10)
    assert served.request("explain", b"a" * MAX_EXPLAIN_BYTES)[0] == 200
    status, line = served.request("explain", b"a" * (MAX_EXPLAIN_BYTES + 1))
    assert status == 413
    assert "tallybird explain" in line


@pytest.mark.parametrize("path", ["nothing", "server.py", "../server.py"])
def test_only_the_page_s_own_files_are_served(served, path):
    assert served.request(path)[0] == 404


def test_the_status_is_json_before_and_after_there_is_a_model(served):
    served.teach(100)
    model = json.loads(served.request("status.json")[1])["model"]
    assert (model["version"], model["windows"]["reference"]["accuracy"]) == (100, None)
    served.model = None
    assert json.loads(served.request("status.json")[1])["model"] is None


def test_a_busy_port_is_named_with_its_cure(served):
    address = urlsplit(served.url).netloc
    with (
        pytest.raises(TallybirdError, match=f"{address}.*--http"),
        serve(address, served.monitor),
    ):
        pass


@pytest.mark.parametrize("address", ["9877", "localhost", "localhost:http", "localhost:70000"])
def test_a_malformed_address_is_refused(served, address):
    with pytest.raises(TallybirdError, match="HOST:PORT"), serve(address, served.monitor):
        pass


def test_idle_connections_make_way_for_a_probe_and_for_a_client_in_use(served):
    address = urlsplit(served.url)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    served.teach(10)
    with ExitStack() as stack, closing(HTTPConnection(address.netloc)) as regular:
        for number in range(1000):
            idle = stack.enter_context(socket.create_connection((address.hostname, address.port)))
            idle.sendall(
                [b"", b"GET /hea", b"POST /predict HTTP/1.0\r\nContent-Length: 9\r\n\r\n"][
                    number % 3
                ]
            )
            if number % 50 == 0:
                regular.request("POST", "/predict", "lovely")
                assert json.load(regular.getresponse())["label"] == "good"

        assert served.request("healthz")[0] == served.request("metrics")[0] == 200
        held = [
            each
            for each in psutil.Process().net_connections()
            if each.raddr and each.laddr.port == address.port
        ]
        assert 100 < len(held) <= MAX_CONNECTIONS


def test_the_checks_answer_while_requests_wait_for_the_model(served):
    served.teach(10)
    with ThreadPoolExecutor(20) as pool:
        with served.lock:
            waiting = [
                pool.submit(served.request, path, b"lovely") for path in ["explain", "predict"] * 10
            ]
            assert [served.request("healthz")[0] for _ in range(20)] == [200] * 20
        assert {each.result()[0] for each in waiting} == {200}


@pytest.mark.parametrize("path", ["", "metrics", "no-such-page"])
def test_no_answer_may_run_a_script_from_elsewhere_or_be_framed(served, path):
    with closing(HTTPConnection(urlsplit(served.url).netloc, timeout=60)) as connection:
        connection.request("GET", f"/{path}")
        headers = connection.getresponse().headers
    policy = dict(rule.split(" ", 1) for rule in headers["Content-Security-Policy"].split("; "))
    assert policy["script-src"] == "'self'"
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert headers["X-Content-Type-Options"] == "nosniff"
