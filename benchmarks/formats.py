"""Reading each file format, at a usual size and ten times it: python -m benchmarks.formats

Whole processes of `learn --preset plain`, in which reading is the largest part.
"""

import argparse
import gzip
import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import openpyxl
import pandas as pd

from benchmarks.commands import TALLYBIRD, heading, measure
from benchmarks.datasets import load

PAGE_ROWS = 100


def write_pages(table, path):
    rows = table.to_dict("records")
    pages = (rows[at : at + PAGE_ROWS] for at in range(0, len(rows), PAGE_ROWS))
    path.write_text("".join(json.dumps({"data": page}) + "\n" for page in pages))


def write_workbook(table, path):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [list(table), *table.itertuples(index=False)]:
        sheet.append(row)
    book.save(path)


def write_fasttext(table, path):
    path.write_text(
        "".join("__label__" + table.label.str.replace(" ", "_") + " " + table.text + "\n")
    )


def write_gzip(table, path):
    path.write_bytes(gzip.compress(table.to_csv(index=False).encode(), 1))


WRITERS = {
    "tweets.csv": lambda table, path: table.to_csv(path, index=False),
    "tweets.csv.gz": write_gzip,
    "tweets.csv.zst": lambda table, path: table.to_csv(path, index=False),
    "tweets.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "array.json": lambda table, path: table.to_json(path, orient="records"),
    "pages.jsonl": write_pages,
    "tweets.parquet": lambda table, path: table.to_parquet(path),
    "tweets.xlsx": write_workbook,
    "fasttext.txt": write_fasttext,
}


def write_file(path, rows):
    tweets = [(" ".join(text.split()), label) for text, label in load("corona").spliced(rows)]
    WRITERS[path.name](pd.DataFrame(tweets, columns=["text", "label"]), path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=400_000)
    rows = parser.parse_args().rows
    heading("file", "rows", "wall s", "CPU s", "peak MB")
    for name in WRITERS:
        for size in (rows // 10, rows):
            with tempfile.TemporaryDirectory() as folder:
                # Not in this process, whose peak memory a child would report as its own.
                with ProcessPoolExecutor(1) as writer:
                    writer.submit(write_file, path := Path(folder, name), size).result()
                cost = measure(
                    TALLYBIRD, "learn", path, "--preset=plain", f"--store={folder}/store"
                )
            print(f"| {name} | {size:,} | {cost} |", flush=True)


if __name__ == "__main__":
    main()
