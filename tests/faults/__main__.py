"""The long fault run: `make faults`."""

import argparse
import json
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from tests.faults.group import TIMEOUTS, Group
from tests.faults.harness import BROKER_OVERRIDES, UNPLANNED, Harness
from tests.faults.replicated import QUICK_FAILOVER, ReplicatedKafka
from tests.pipeline import CLIENTS, Pipeline
from worker.local.broker import Broker

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--client", choices=CLIENTS, help="Default: a group on each, side by side.")
parser.add_argument("--brokers", type=int, choices=(1, 3), default=3)
parser.add_argument("--faults", type=int, default=500)
parser.add_argument("--minutes", type=float, default=float("inf"), help="Strike no more after it.")
parser.add_argument("--messages", type=int, default=500_000)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument(
    "--stalls",
    action="store_true",
    help="Time the broker faults alone, well apart, with Kafka's and the worker's own timeouts.",
)
options = parser.parse_args()

folder = Path(tempfile.mkdtemp(prefix="tallybird-faults-"))
print(f"Logs, stores and Kafka's data are kept in {folder}")
clients = [options.client] if options.client else CLIENTS
overrides = {} if options.stalls else BROKER_OVERRIDES
with ExitStack() as stack:
    if options.brokers == 1:
        kafka = stack.enter_context(Broker(folder / "kafka", overrides=overrides))
    else:
        kafka = stack.enter_context(
            ReplicatedKafka(folder, overrides and overrides | QUICK_FAILOVER)
        )
    groups = []
    for client in clients:
        (folder / client).mkdir()
        pipeline = stack.enter_context(Pipeline(kafka.address, folder / client, client))
        groups.append(Group(pipeline, options.seed, timeouts="" if options.stalls else TIMEOUTS))
    harness = Harness(kafka, groups, options.seed)
    plan = harness.plan(options.faults)
    struck, verdicts = harness.run(
        [name for name in plan if name in harness.broker_faults or not options.stalls],
        options.messages,
        partial(print, flush=True),
        options.minutes * 60,
        pause=30 * options.stalls,
    )
print(f"{struck.total()} faults:", json.dumps(struck, indent=2))
for client, (summary, broken) in zip(clients, verdicts, strict=True):
    print(client, json.dumps(summary, indent=2), *broken or ["Every guarantee held."], sep="\n")
sys.exit(UNPLANNED in struck or any(broken for _, broken in verdicts))
