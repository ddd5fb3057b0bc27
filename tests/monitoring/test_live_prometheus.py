"""A real Prometheus, with the shipped rules, scrapes two real workers."""

import json
import random
import subprocess
import urllib.parse
import urllib.request
from contextlib import contextmanager
from functools import partial

import yaml

from tests.pipeline import labelled, unlabelled
from tests.support import ROOT, free_port, program, wait_until

MONITORING = ROOT / "monitoring"
DASHBOARD = json.loads((MONITORING / "grafana/dashboards/tallybird.json").read_text())


@contextmanager
def prometheus(folder, workers):
    """Gives a function from a query to its values. Only the pace and the discovery are changed."""
    config = yaml.safe_load((MONITORING / "prometheus/prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    config["rule_files"] = [str(MONITORING / "prometheus" / name) for name in config["rule_files"]]
    (job,) = config["scrape_configs"]
    del job["dns_sd_configs"]
    job["static_configs"] = [{"targets": [each.url.removeprefix("http://") for each in workers]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"

    def query(expression):
        expression = expression.replace("$job", job["job_name"]).replace("$__rate_interval", "1m")
        url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        try:
            with urllib.request.urlopen(url, timeout=10) as response:
                values = [series["value"][1] for series in json.load(response)["data"]["result"]]
        except OSError:
            return []
        return [float(value) for value in values if value != "NaN"]

    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--log.level=warn"]
    command = [program("prometheus"), *options, f"--web.listen-address={address}"]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            yield query
        finally:
            process.kill()


def test_the_dashboard_has_data_and_the_drift_alert_fires(pipeline, tmp_path):
    options = ("--slice-by", "lang", "--snapshot-every", "0.5", "--audit-rate", "1")
    workers = [pipeline.launch(*options, store=store) for store in ("first", "second")]
    queries = [each["expr"] for panel in DASHBOARD["panels"] for each in panel.get("targets", [])]

    with prometheus(tmp_path, workers) as query:
        for worker in workers:
            worker.wait_ready()
        wait_until(lambda: query("sum(tallybird_ready)") == [2])
        pipeline.produce([message | {"lang": "en"} for message in labelled(3_000)])
        wait_until(lambda: query("tallybird_model_version") == [3_000, 3_000])
        pipeline.produce([*unlabelled(500), {"id": "u0", "label": "good"}])
        wait_until(lambda: all(map(query, queries)))
        assert query("job:tallybird_extra_fingerprints:max") == [0]
        assert query('ALERTS{alertstate="firing"}') == []

        noise = partial(random.Random(0).choice, ["good", "bad", "fine"])
        pipeline.produce([message | {"label": noise()} for message in labelled(300, start=3_000)])
        wait_until(lambda: query('ALERTS{alertname="TallybirdDrift", alertstate="firing"}') == [1])
        (annotation,) = DASHBOARD["annotations"]["list"]
        wait_until(lambda: query(f"max_over_time(({annotation['expr']})[1m:500ms])") == [1])


def test_the_dashboard_uses_the_provisioned_data_source():
    provisioned = yaml.safe_load((MONITORING / "grafana/datasources/prometheus.yml").read_text())
    used = {panel["datasource"]["uid"] for panel in DASHBOARD["panels"] if "targets" in panel}
    assert used == {source["uid"] for source in provisioned["datasources"]}
