"""Where the commands get their models and examples."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from model_store.data import Examples
from model_store.errors import TallybirdError
from model_store.model import Model
from model_store.settings import Settings
from model_store.snapshots.store import Store, load
from worker.files.reader import Account, read_rows
from worker.messages.fields import Fields


def stored_model(store: Path, given: Mapping[str, Any] | None = None) -> Model:
    """The newest model in a folder, or the one in a file. It can predict.

    Where there is none, an encoder and classes are enough to make one.
    """
    if given and given.get("classes") and not store.is_file() and not Store(store).paths():
        settings = Settings.from_preset(**given)
        if settings.has_encoder:
            return Model(settings)
    model = load(store).model
    model.settings.require(given or {}, f"The model in {store}")
    if not model.classes:
        raise TallybirdError(f"The model in {store} is empty; run `tallybird learn FILE` first.")
    return model


def examples_of(
    files: list[Path], fields: Fields, accounts: list[Account] | None = None
) -> Iterator[Examples]:
    """The files' labelled rows, of which there is at least one."""
    is_empty = True
    for rows in read_rows(files, fields, need_labels=True, accounts=accounts):
        is_empty = False
        yield Examples(rows.texts, cast(list[str], rows.labels), rows.ids, rows.groups)
    if is_empty:
        raise TallybirdError(f"There is no labelled row in {', '.join(map(str, files))}.")
