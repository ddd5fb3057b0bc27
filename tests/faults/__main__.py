"""The long fault run: `make faults`."""

import argparse
import json
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.faults.harness import BROKER_OVERRIDES, Harness
from tests.pipeline import CLIENTS, Pipeline
from worker.local.broker import Broker

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--client", choices=CLIENTS, required=True)
parser.add_argument("--faults", type=int, default=200)
parser.add_argument("--messages", type=int, default=1_000_000)
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()

folder = Path(tempfile.mkdtemp(prefix="tallybird-faults-"))
print(f"Logs, stores and Kafka's data are kept in {folder}")
with (
    Broker(folder / "kafka", overrides=BROKER_OVERRIDES) as broker,
    Pipeline(broker.address, folder, options.client) as pipeline,
):
    harness = Harness(broker, pipeline, options.seed)
    plan = harness.plan(options.faults)
    summary, broken = harness.run(plan, options.messages, partial(print, flush=True))
print(json.dumps(summary, indent=2))
print(*broken or ["Every guarantee held."], sep="\n")
sys.exit(bool(broken))
