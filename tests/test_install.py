"""The product as a user gets it: a wheel in a new environment, far from the checkout."""

import json
import subprocess
import sys

from tests.pipeline import labelled, unlabelled
from tests.support import ROOT


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_wheel_with_no_extras_does_the_main_job(pipeline, tmp_path):
    environment = tmp_path / "environment"
    uv = [sys.executable, "-m", "uv"]
    run(*uv, "build", "--wheel", "--out-dir", tmp_path, ROOT)
    run(*uv, "venv", "--python", sys.executable, environment)
    # The other tests run on the newest versions, so this one takes the oldest that we allow.
    oldest = ["--resolution=lowest-direct", "--only-binary=:all:", "-r", ROOT / "pyproject.toml"]
    run(*uv, "pip", "install", "--python", environment, *oldest, *tmp_path.glob("*.whl"))
    installed = environment / "bin" / "tallybird"
    tweets = tmp_path / "tweets.jsonl"
    tweets.write_text("".join(json.dumps(each) + "\n" for each in labelled(90)))
    pipeline.environment["NUMBA_CACHE_DIR"] = str(tmp_path / "kernels")

    worker = pipeline.start(program=[installed])
    run(installed, "send", tweets, env=pipeline.environment, cwd=tmp_path)
    worker.wait_version(90)
    pipeline.produce(unlabelled(10))

    assert [each["label"] for each in pipeline.predictions(10)] == ["good"] * 10
    assert "kafka-python" in worker.log
    assert "<html" in worker.get("/")
    assert worker.log.count("Compiling") == 1
    assert not list((tmp_path / "kernels").rglob("*.2.nbc")), "compiled for two sets of types"
    worker.stop()
    card = [installed, "card", tweets, "--store", worker.store]
    assert "Bias audit" in run(*card, env=pipeline.environment, cwd=tmp_path)
