"""The commands that learn and classify with no broker."""

import sys
from pathlib import Path

from worker.cli.command import command
from worker.cli.shared_options import GivenSettings, Output, Storage, files_argument, json_option
from worker.messages.fields import FileFields
from worker.terminal import print_json


@command
@files_argument
@json_option
def learn(
    files: list[Path], storage: Storage, fields: FileFields, given: GivenSettings, json: bool
) -> None:
    """Learn from labelled files, continuing the model in --store.

    FILES are CSV, TSV, JSON Lines, JSON, Excel or Parquet; - is standard input. Learning a file
    twice changes nothing, and a row whose label was changed replaces its earlier self. Without an
    id column, a row is known by its file's name and its number, so add new rows at the end.
    """
    from worker.cli.learning import learn_files

    summary = learn_files(files, fields, storage.store, given)
    if json:
        print_json(summary)
    else:
        print(summary.in_words())


@command
@files_argument
def classify(
    files: list[Path], storage: Storage, fields: FileFields, output: Output, given: GivenSettings
) -> None:
    """Print one prediction a line for every row, labelled or not.

    A file named - is standard input.
    """
    from model_store.parallel import BATCHES_AHEAD, predict_ahead
    from worker.cli.sources import stored_model
    from worker.files.reader import read_rows
    from worker.messages.encoder import Encoder

    model = stored_model(storage.store, given)
    encoder = Encoder(output.format(None, [], of_predictions=True))
    ending = b"\n" if output.output_format == "json" else b""
    batches = read_rows(files, fields, need_labels=False, ignore_labels=True)
    # The writer of a pipe may wait for its answers before it writes more.
    ahead = BATCHES_AHEAD if all(path.is_file() for path in files) else 0
    for rows, predictions in predict_ahead(model, batches, ahead):
        lines = encoder.encode(rows, predictions, rows.places())
        sys.stdout.buffer.write(ending.join([*lines, b""]))
        sys.stdout.buffer.flush()
