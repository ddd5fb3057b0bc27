"""The commands that look inside a model."""

from click import IntRange, argument

from worker.cli.command import command
from worker.cli.parameters import option
from worker.cli.shared_options import Storage, json_option, seed_option
from worker.terminal import print_json, printable


@command
@option("--words", "Telling words to list for each class.", type=IntRange(0, 10_000), default=10)
@json_option
def inspect(storage: Storage, words: int, json: bool) -> None:
    """Describe the newest snapshot, and list those that are kept."""
    from worker.reports.inspection import inspect_store

    inspection = inspect_store(storage.store, words)
    if json:
        print_json(inspection)
    else:
        from worker.reports.models import show_inspection

        show_inspection(inspection)


@command
@argument("text")
@json_option
def explain(text: str, storage: Storage, json: bool) -> None:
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


@command
@option("--sentences", "Sentences for each class.", type=IntRange(1, 100_000), default=3)
@seed_option
@json_option
def generate(storage: Storage, sentences: int, seed: int, json: bool) -> None:
    """Sample sentences from each class's unigram model."""
    from model_store.explain import generate as sample
    from worker.cli.sources import stored_model

    by_class = sample(stored_model(storage.store), sentences, seed)
    if json:
        print_json(by_class)
    else:
        for name, samples in by_class.items():
            print(printable(name), *map(printable, samples), sep="\n  ")
