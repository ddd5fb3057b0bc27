import json
import time
from urllib.parse import urlsplit

import pytest

from model_store.errors import TallybirdError
from model_store.model import Model
from model_store.settings import Settings
from worker.monitoring.monitor import STALL_SECONDS
from worker.monitoring.server import MAX_EXPLAIN_BYTES, serve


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
    with pytest.raises(TallybirdError, match=f"{address}.*--http"), serve(address, served.monitor):
        pass


@pytest.mark.parametrize("address", ["9877", "localhost", "localhost:http", "localhost:70000"])
def test_a_malformed_address_is_refused(served, address):
    with pytest.raises(TallybirdError, match="HOST:PORT"), serve(address, served.monitor):
        pass
