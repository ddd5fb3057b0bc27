"""Memory under ever-new words, ids and labels: python -m benchmarks.model_memory

Each row follows a snapshot. Resident memory is read from /proc, so this needs Linux.
"""

import argparse
import re
import tempfile
from pathlib import Path

import numpy as np

from model_store.examples import Examples
from model_store.model import Model
from model_store.settings import Settings
from model_store.snapshots.format import capture
from model_store.snapshots.store import Store

BATCH, WORDS, LETTERS, ROWS = 5000, 10, 8, 10


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


def junk(random, labels):
    letters = random.integers(ord("a"), ord("z") + 1, (BATCH, WORDS, LETTERS + 1), np.uint8)
    letters[:, :, -1] = ord(" ")
    texts = [text.tobytes().decode() for text in letters]
    return Examples(texts, [f"label {n}" for n in labels.tolist()], ids=texts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tweets", type=int, default=10_000_000)
    parser.add_argument("--labels", type=int, default=10_000, help="distinct labels")
    options = parser.parse_args()
    model, random = Model(Settings()), np.random.default_rng(0)
    print("| learned | rejected | classes | features | pruned | resident MB | peak MB |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(ROWS):
            for _ in range(options.tweets // ROWS // BATCH):
                # Most go to a few labels: those past the class cap are rejected and cost nothing.
                labels = (random.zipf(2, BATCH) - 1) % options.labels
                labels[-10:] = random.integers(0, options.labels, 10)
                model.learn(junk(random, labels))
            Store(Path(folder)).save(capture(model, None))
            counts = [model.version, model.rejections, len(model.classes), model.features_seen]
            counts += [model.pruned_features, megabytes("VmRSS"), megabytes("VmHWM")]
            print("|", " | ".join(f"{count:,}" for count in counts), "|", flush=True)


if __name__ == "__main__":
    main()
