"""A real worker under ever-new words, ids and labels: python -m benchmarks.memory

Resident memory is read from /proc, so this needs Linux.
"""

import argparse
import re
from pathlib import Path

import numpy as np

from benchmarks.accuracy import print_header, print_row
from benchmarks.traffic import kafka
from tests.support import wait_until

BATCH, WORDS, LETTERS, ROWS = 5000, 10, 8, 10
MESSAGE = b'{"id": "%b", "text": "%b", "label": "label %d"}'


def megabytes(process, field):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) // 1024


def junk(random, count, distinct_labels):
    for _ in range(count // BATCH):
        letters = random.integers(ord("a"), ord("z") + 1, (BATCH, WORDS, LETTERS + 1), np.uint8)
        letters[:, :, -1] = ord(" ")
        # Most go to a few labels: those past the class cap are rejected and cost nothing.
        labels = (random.zipf(2, BATCH) - 1) % distinct_labels
        labels[-100:] = random.integers(0, distinct_labels, 100)
        for text, label in zip(map(np.ndarray.tobytes, letters), labels.tolist(), strict=True):
            yield MESSAGE % (text[:17], text, label)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tweets", type=int, default=10_000_000)
    parser.add_argument("--labels", type=int, default=10_000, help="distinct labels")
    options = parser.parse_args()
    random, step = np.random.default_rng(0), options.tweets // ROWS // BATCH * BATCH
    print_header("sent", "learned", "metric series", "resident MB", "peak MB")
    with kafka() as new_pipeline, new_pipeline() as pipeline:
        worker = pipeline.start("--snapshot-every", 10)
        for sent in range(step, ROWS * step + 1, step):
            pipeline.produce(junk(random, step, options.labels))
            wait_until(lambda sent=sent: worker.metric("tallybird_messages_total") == sent, 600)
            series = sum(not line.startswith("#") for line in worker.get("/metrics").splitlines())
            counts = [sent, int(worker.metric("tallybird_model_version")), series]
            counts += [megabytes(worker.process, field) for field in ("VmRSS", "VmHWM")]
            print_row(*(f"{count:,}" for count in counts))


if __name__ == "__main__":
    main()
