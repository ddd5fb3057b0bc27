"""The commands that look inside a model."""

from typing import Annotated

from click import IntRange

from worker.cli.options import AsJson, Seed, Storage
from worker.terminal import print_json, printable


def inspect(
    storage: Storage,
    words: Annotated[int, "Telling words to list for each class.", IntRange(0, 10_000)] = 10,
    json: AsJson = False,
) -> None:
    """Describe the newest snapshot, and list those that are kept."""
    from worker.reports.inspection import inspect_store

    inspection = inspect_store(storage.store, words)
    if json:
        print_json(inspection)
    else:
        from worker.reports.models import show_inspection

        show_inspection(inspection)


def explain(text: str, /, storage: Storage, json: AsJson = False) -> None:
    """Classify TEXT, and show what each word added.

    The base and the words' scores add up to the scores whose softmax is served.
    """
    from model_store.explain import explain as explain_text
    from worker.cli.sources import stored_model
    from worker.reports.models import show_explanation

    explanation = explain_text(stored_model(storage.store), text)
    if json:
        print_json(explanation)
    else:
        show_explanation(explanation)


def generate(
    storage: Storage,
    sentences: Annotated[int, "Sentences for each class.", IntRange(1, 100_000)] = 3,
    seed: Seed = 0,
    json: AsJson = False,
) -> None:
    """Sample sentences from each class's unigram model."""
    from model_store.explain import generate as sample
    from worker.cli.sources import stored_model

    by_class = sample(stored_model(storage.store), sentences, seed)
    if json:
        print_json(by_class)
    else:
        for name, samples in by_class.items():
            print(printable(name), *map(printable, samples), sep="\n  ")
