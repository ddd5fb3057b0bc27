import json
import os
import re
import signal
import subprocess
import threading
from contextlib import contextmanager
from urllib.parse import urljoin
from urllib.request import urlopen

import psutil
from rich.console import Console

from model_store.data import Examples
from model_store.model import Model
from model_store.settings import Settings
from tests.support import TALLYBIRD
from worker.demo.view import Prediction, Scene, panel
from worker.monitoring.monitor import Monitor
from worker.monitoring.server import serve


@contextmanager
def playing(folder, *arguments):
    """A demo that has begun to play. On leaving, it must have left no process and no file."""
    (scratch := folder / "scratch").mkdir()
    # A setting for the user's own workers must not reach the demo's.
    environment = os.environ | {"TMPDIR": str(scratch), "TALLYBIRD_INPUT": "elsewhere"}
    command = [TALLYBIRD, "demo", *map(str, arguments)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as demo:
        try:
            assert "Status page: http://127.0.0.1:" in demo.stdout.readline()
            children = psutil.Process(demo.pid).children(recursive=True)
            assert len(children) == 2
            yield demo
            demo.wait(60)
        finally:
            demo.terminate()
    assert [child for child in children if child.is_running()] == []
    assert list(scratch.glob("tallybird*")) == []


def test_the_demo_plays_a_file_and_ends_by_itself(tmp_path):
    (file := tmp_path / "a.csv").write_text("tweet,class\n" + "lovely day,up\nsad day,down\n" * 100)
    with playing(tmp_path, file, "--seconds", 8) as demo:
        output = demo.stdout.read()
    assert demo.returncode == 0
    assert re.search(r"up \d+%: lovely day|down \d+%: sad day", output)
    assert re.search(r"sent for review, [1-9]\d* verdicts learned", output)
    assert "In all: 160 learned, 40 classified; accuracy 9" in output


def test_a_signal_ends_the_demo_and_all_that_it_started(tmp_path):
    with playing(tmp_path) as demo:
        assert "learned" in demo.stdout.readline()
        demo.terminate()
    assert demo.returncode == 128 + signal.SIGTERM


def test_a_wrong_file_is_refused_before_kafka_starts(tmp_path):
    (file := tmp_path / "a.csv").write_text("words,mood\na,b\n")
    result = subprocess.run([TALLYBIRD, "demo", file], capture_output=True, text=True)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert "--text-field" in line


def test_the_scene_can_be_told_from_the_first_label_on():
    model, lock = Model(Settings.from_preset()), threading.Lock()
    monitor = Monitor(lambda: model, lock)

    def scores():
        with serve("127.0.0.1:0", monitor) as url, urlopen(urljoin(url, "status.json")) as page:
            return Scene("title", 10, url, json.load(page)).scores("recent")

    assert scores() == "no labels yet"
    model.learn(Examples(["a", "a"], ["x", "x"]))
    assert scores().startswith("accuracy 100.0%")


def test_the_panel_shows_markup_and_escapes_as_text():
    window = {"labels": 1000, "accuracy": 0.5, "macro_f1": 0.25}
    audit = {"labels": 30, "accuracy": 0.8, "interval": [0.63, 0.9]}
    status = {
        "messages": {"labelled": 1200, "classified": 3, "dead_letter": 0},
        "verdicts": {"joined": 100},
        "reviews": {"unsure": 80, "audit": 40},
        "model": {"windows": {"recent": window}, "drifting": True, "served": {"audit": audit}},
    }
    scene = Scene("[/b].csv", 10, "http://127.0.0.1:1/", status)
    scene.update(5, status, [Prediction("[red]hi\x1b[2J :smile:", "[/x]", 0.75, "other")])
    console = Console(width=80, color_system=None)
    with console.capture() as screen:
        console.print(panel(scene, 80))
    for shown in ("[/b].csv", "1,100 learned", "50.0%", "drift alarm", "✗  [/x]", "█" * 35):
        assert shown in screen.get()
    assert "120 sent for review, 100 verdicts learned; served 80% (63% to 90%)" in screen.get()
    assert r"[red]hi\x1b[2J :smile:" in screen.get()
