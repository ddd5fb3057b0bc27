import re
import subprocess

import pytest
import yaml

from tests.support import ROOT, program
from worker.monitoring.catalogue import METRICS

PROMETHEUS = ROOT / "monitoring/prometheus"
RULES = (PROMETHEUS / "rules.yml").read_text()
ALERTS = [
    rule for group in yaml.safe_load(RULES)["groups"] for rule in group["rules"] if "alert" in rule
]


@pytest.mark.parametrize(
    "arguments",
    ["check config prometheus.yml", "check rules rules.yml", "test rules rules.test.yml"],
)
def test_promtool_passes(arguments):
    subprocess.run([program("promtool"), *arguments.split()], cwd=PROMETHEUS, check=True)


def test_the_rules_use_only_metrics_that_the_worker_exports():
    used = set(re.findall(r"(?<![:\w])tallybird_\w+", RULES))
    assert used - {metric.name for metric in METRICS.values()} == set()


@pytest.mark.parametrize("rule", ALERTS, ids=lambda rule: rule["alert"])
def test_each_alert_has_a_rule_test_and_a_runbook_entry(rule):
    assert rule["alert"] in (PROMETHEUS / "rules.test.yml").read_text()
    assert rule["annotations"]["runbook"] == f"docs/runbook.md#{rule['alert'].lower()}"
    assert f"\n## {rule['alert']}\n" in (ROOT / "docs/runbook.md").read_text()
