"""Time the file commands as whole processes, beside pandas and scikit-learn.

python -m benchmarks.commands [--rows 1000000]

The large files splice the Corona training tweets. What `learn` gains in memory is the vocabulary
and the record of the last million ids, which both have caps.
"""

import argparse
import compileall
import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.datasets import Tweets, load

TALLYBIRD = Path(sys.executable).with_name("tallybird")
PEER = [sys.executable, "-m", "benchmarks.commands_peer"]
PRESETS = ("standard", "plain")
USUAL_TEST_ROWS = 12_000


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} | {self.cpu:.2f} | {self.megabytes:.0f}"


def measure(*command: object, typed: bytes = b"") -> Cost:
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=log
        )
        with child.stdin:
            child.stdin.write(typed)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def write_csv(folder: Path, tweets: Tweets, rows: int) -> Path:
    path = folder / f"{rows}.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "label"])
        writer.writerows((number, *tweet) for number, tweet in enumerate(tweets.spliced(rows)))
    return path


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")


def beside_the_peer(folder: Path, tweets: Tweets, rows: int) -> None:
    small, large = write_csv(folder, tweets, rows // 10), write_csv(folder, tweets, rows)
    costs = ("wall s", "CPU s", "peak MB", f"peak MB at {rows // 10:,}")
    heading(f"{rows:,} rows", "by", *costs, "speed-up, wall", "speed-up, CPU")
    for job in ("learn", "classify", "evaluate"):
        peer = measure(*PEER, job, large, folder / "peer.pickle")
        print(f"| {job} | pandas + scikit-learn | {peer} | | | |", flush=True)
        for preset in PRESETS:
            command = [TALLYBIRD, job, "--preset", preset, "--store"]
            store = folder / f"large-{preset}"
            ours = measure(*command, store, large)
            at_small = measure(*command, f"{store}-tenth" if job == "learn" else store, small)
            ratios = f"{peer.wall / ours.wall:.1f}× | {peer.cpu / ours.cpu:.1f}×"
            print(
                f"| {job} | {preset} | {ours} | {at_small.megabytes:.0f} | {ratios} |", flush=True
            )


def start_up(store: Path) -> None:
    heading("five runs of", "median s", "fastest s", "slowest s")
    for name, arguments, typed in [
        ("--help", ["--help"], b""),
        ("classify, one line", ["classify", "-", "--store", store], b'{"text": "no pasta left"}\n'),
    ]:
        times = [measure(TALLYBIRD, *arguments, typed=typed).wall for _ in range(5)]
        print(f"| {name} | {statistics.median(times):.2f} | {min(times):.2f} | {max(times):.2f} |")


def first_run(folder: Path, tweets: Tweets) -> None:
    command = [TALLYBIRD, "learn", write_csv(folder, tweets, 10), "--store", folder / "first"]
    cost = measure("env", f"NUMBA_CACHE_DIR={folder / 'kernels'}", *command)
    print(f"\nThe first run, which compiles the kernels, takes {cost.wall:.0f} s.")


def judging(folder: Path, a: Path, b: Path) -> None:
    tweets = load("corona", "test")
    heading("command", "rows", "wall s", "CPU s", "peak MB")
    for rows in (USUAL_TEST_ROWS, 10 * USUAL_TEST_ROWS):
        path = write_csv(folder, tweets, rows)
        print(f"| compare | {rows:,} | {measure(TALLYBIRD, 'compare', a, b, path)} |")
        print(f"| card | {rows:,} | {measure(TALLYBIRD, 'card', path, '--store', a)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    for package in ("model_store", "worker"):  # As installing them does, and did for the peer.
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    tweets = load("corona")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        once = write_csv(folder, tweets, len(tweets))
        stores = [folder / preset for preset in PRESETS]
        for store in stores:  # This also compiles the kernels, outside every timing.
            measure(TALLYBIRD, "learn", once, "--preset", store.name, "--store", store)
            measure(TALLYBIRD, "evaluate", once, "--store", store)
        beside_the_peer(folder, tweets, rows)
        start_up(stores[0])
        judging(folder, *stores)
        first_run(folder, tweets)


if __name__ == "__main__":
    main()
