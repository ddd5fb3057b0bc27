import json
import signal
import subprocess
import sys
from datetime import UTC, datetime
from importlib.metadata import version
from subprocess import PIPE

import pytest

from tests.support import TALLYBIRD
from worker.cli.app import app


def test_version_names_the_installed_release(tallybird):
    assert tallybird("--version").out == f"tallybird {version('tallybird')}\n"


def test_help_lists_every_command_and_each_has_help_of_its_own(tallybird):
    overview = tallybird("--help").out

    assert "..." not in overview.split("\n", 1)[1]
    for name in app.commands:
        assert f"\n  {name} " in overview
        assert "--config" in tallybird(name, "--help").out


def test_help_imports_nothing_heavy():
    code = "import sys, worker.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"numpy", "numba", "kafka", "confluent_kafka", "rich"} & set(modules)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["lern"], "learn"),
        (["learn"], "FILES"),
        (["learn", "train.csv", "--alpha", "much"], "--alpha"),
        (["learn", "train.csv", "--alpha", "-1"], "alpha"),
        (["learn", "absent.csv"], "absent.csv"),
        (["learn", "train.csv", "--config", "absent.toml"], "absent.toml"),
        (["learn", "train.csv", "--store", "train.csv/models"], "train.csv/models"),
        (["evaluate", "train.csv"], "tallybird learn"),
    ],
)
def test_a_mistake_is_one_line_that_names_its_cause(tallybird, arguments, cause):
    result = tallybird(*arguments)

    assert (result.out, result.err.count("\n")) == ("", 1)
    assert cause in result.error


def test_the_config_file_may_come_before_the_command(tallybird, tmp_path):
    (tmp_path / "all.toml").write_text("json = true")

    assert tallybird("--config", "all.toml", "learn", "train.csv").json["learned"] == 4


def test_a_bad_variable_is_named(tallybird, monkeypatch):
    monkeypatch.setenv("TALLYBIRD_MIN_COUNT", "few")

    assert "TALLYBIRD_MIN_COUNT" in tallybird("learn", "train.csv").error


def test_a_reader_that_leaves_early_ends_the_command_quietly(tallybird, tmp_path):
    tallybird("learn", "train.csv")
    (tmp_path / "many.jsonl").write_text('{"text": "lovely"}\n' * 20_000)
    with subprocess.Popen([TALLYBIRD, "classify", "many.jsonl"], stdout=PIPE, stderr=PIPE) as child:
        child.stdout.readline()
        child.stdout.close()
        complaints = child.stderr.read().lower()

    assert b"error" not in complaints


def test_ctrl_c_ends_the_command_quietly(tallybird, tmp_path):
    tallybird("learn", "train.csv")
    (tmp_path / "many.jsonl").write_text('{"text": "lovely"}\n' * 20_000)
    with subprocess.Popen(
        [TALLYBIRD, "classify", "many.jsonl"],
        stdout=PIPE,
        stderr=PIPE,
        # A shell's background job, which the tests may be, ignores the signal and passes that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        _, complaints = child.communicate()

    assert child.returncode == 130
    assert b"Traceback" not in complaints


@pytest.mark.parametrize("name", ["LABEL_FEILD", "LABELFIELD", "label_field", "LABEL_FIELDS"])
def test_a_mistyped_variable_is_refused(tallybird, monkeypatch, name):
    monkeypatch.setenv(f"TALLYBIRD_{name}", "mood")
    result = tallybird("learn", "train.csv")

    assert result.status == 2
    assert f"TALLYBIRD_{name}. Did you mean TALLYBIRD_LABEL_FIELD?" in result.error


def test_other_variables_do_not_stop_a_command(tallybird, monkeypatch):
    for name in ("BROKERS", "PORT", "SERVICE_HOST", "PORT_9877_TCP", "UI_PORT", "PASSWORD"):
        monkeypatch.setenv(f"TALLYBIRD_{name}", "hunter2")
    result = tallybird("synthetic", "--count", 1)

    assert result.status == 0
    assert result.err.startswith("TALLYBIRD_PASSWORD sets no option")
    assert result.err.count("\n") == 1
    assert "hunter2" not in result.err


@pytest.mark.parametrize("option", ["--label-field", "--store", "--by"])
def test_an_option_that_takes_one_value_is_refused_twice(tallybird, option):
    result = tallybird("evaluate", "train.csv", option, "a", f"{option}=b")

    assert result.status == 2
    assert f"'{option}' takes one value" in result.error


def test_in_json_every_line_of_standard_error_is_an_object(tallybird, monkeypatch):
    monkeypatch.setenv("TALLYBIRD_SOMETHING", "1")
    result = tallybird("--log-format", "json", "learn", "absent\n\x1b.csv")
    *_, warning, error = sorted(
        map(json.loads, result.err.splitlines()), key=lambda e: "IWE".index(e["level"][0])
    )

    assert (result.status, warning["level"], error["level"]) == (1, "WARNING", "ERROR")
    assert "absent\n\x1b.csv" in error["message"]
    assert datetime.fromisoformat(error["time"]).tzinfo is UTC


def test_in_json_a_crash_is_one_object_too():
    code = "from worker.terminal import set_up_logging as s; s(False, True, True); 1 / 0"
    entry = json.loads(subprocess.run([sys.executable, "-c", code], stderr=PIPE).stderr)

    assert "ZeroDivisionError" in entry["traceback"]
