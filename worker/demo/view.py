"""What the demo shows: a live panel in a terminal, and plain lines anywhere else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import msgspec
from rich.console import Console, Group
from rich.live import Live
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from worker.demo.worker_process import Status
from worker.terminal import printable

SHOWN_PREDICTIONS = 8
PLAIN_LINE_SECONDS = 2
_BARS = "▁▂▃▄▅▆▇█"


class Prediction(msgspec.Struct):
    text: str
    label: str | None
    confidence: float | None
    answer: str | None
    id: str | None = None
    review: str | None = None


@dataclass
class Scene:
    title: str
    seconds: float
    url: str
    status: Status
    elapsed: float = 0
    latest: list[Prediction] = field(default_factory=list)
    accuracies: list[tuple[float, float, bool]] = field(default_factory=list)
    """When, the recent accuracy, and whether a drift alarm was on."""

    def update(self, elapsed: float, status: Status, predictions: list[Prediction]) -> None:
        self.elapsed, self.status = min(elapsed, self.seconds), status
        # One a frame is as fast as anyone reads.
        named = [prediction for prediction in predictions if prediction.label]
        self.latest = (self.latest + named[-1:])[-SHOWN_PREDICTIONS:]
        if recent := self.window("recent"):
            self.accuracies.append((self.elapsed, recent["accuracy"], self.drifting))

    def window(self, name: str) -> dict[str, Any] | None:
        model = self.status["model"]
        window = model and model["windows"][name]
        return window if window and window["labels"] else None

    @property
    def drifting(self) -> bool:
        return bool(self.status["model"] and self.status["model"]["drifting"])

    def counts(self) -> str:
        messages = self.status["messages"]
        learned = messages["labelled"] - self.status["verdicts"]["joined"]
        counts = f"{learned:,} learned, {messages['classified']:,} classified"
        return counts + f", {messages['dead_letter']:,} refused" * bool(messages["dead_letter"])

    def reviews(self) -> str:
        asked, joined = sum(self.status["reviews"].values()), self.status["verdicts"]["joined"]
        line = f"{asked:,} sent for review, {joined:,} verdicts learned"
        audit = self.status["model"] and self.status["model"]["served"]["audit"]
        if not (audit and audit["labels"]):
            return line
        low, high = audit["interval"]
        return f"{line}; served {audit['accuracy']:.0%} ({low:.0%} to {high:.0%})"

    def scores(self, name: str) -> str:
        if not (window := self.window(name)):
            return "no labels yet"
        accuracy, f1 = window["accuracy"], window["macro_f1"]
        # There is no F1 until some class has enough labels.
        return f"accuracy {accuracy:.1%}" + ("" if f1 is None else f", macro F1 {f1:.1%}")

    def summary(self) -> str:
        alarms = self.status["model"]["alarm_count"] if self.status["model"] else 0
        totals = f"In all: {self.counts()}; {self.scores('all')}; drift alarms: {alarms}."
        return f"{totals}\nOf those classified: {self.reviews()}."


@contextmanager
def watching(scene: Scene) -> Iterator[Callable[[], None]]:
    """Gives the function that shows the scene as it now stands."""
    console = Console(highlight=False, markup=False, emoji=False)
    if console.is_interactive:
        with Live(console=console, auto_refresh=False) as live:
            # If the echo of Ctrl-C wrapped the last line, the last frame would be misplaced.
            yield lambda: live.update(panel(scene, console.width - len("^C ")), refresh=True)
    else:
        print(printable(f"Playing {scene.title}. Status page: {scene.url}"), flush=True)
        yield _plain_lines(scene)
    print(scene.summary(), flush=True)


def _plain_lines(scene: Scene) -> Callable[[], None]:
    due = 1.0

    def show() -> None:
        nonlocal due
        if scene.elapsed < due:
            return
        due += PLAIN_LINE_SECONDS
        drift = "; drift alarm" * scene.drifting
        print(f"{scene.elapsed:4.0f} s  {scene.counts()}; recent {scene.scores('recent')}{drift}")
        for each in scene.latest[-1:]:
            print(printable(f"        {each.label} {each.confidence:.0%}: {_one_line(each.text)}"))
        print(end="", flush=True)

    return show


def panel(scene: Scene, width: int) -> Panel:
    alarm = ("  drift alarm", "bold red") if scene.drifting else ""
    lines = Group(
        Text(scene.counts()),
        Text.assemble("recent ", (scene.scores("recent"), "bold"), alarm),
        Text(scene.reviews()),
        Text(),
        *_chart(scene, max(width - 10, 1)),
        Text(),
        _prediction_table(scene.latest),
        Text(),
        Text.assemble("Charts, and a box to try a tweet: ", (scene.url, f"cyan link {scene.url}")),
    )
    return Panel(
        lines,
        title=Text(printable(f"Tallybird: {scene.title}")),
        subtitle=f"{scene.elapsed:.0f} of {scene.seconds:g} s; Ctrl-C stops",
        border_style="dim",
        width=width,
    )


def _chart(scene: Scene, width: int, height: int = 4) -> Iterator[Text]:
    """Recent accuracy from 0 to 100% over the whole run, red while an alarm is on."""
    columns: list[tuple[float, bool]] = []
    for elapsed, accuracy, drifting in scene.accuracies:
        columns += [(accuracy, drifting)] * (round(elapsed / scene.seconds * width) - len(columns))
    for row in reversed(range(height)):
        line = Text(f"{(row + 1) / height:4.0%} ", "dim")
        for accuracy, drifting in columns:
            eighths = min(round((accuracy * height - row) * 8), 8)
            bar = _BARS[eighths - 1] if eighths > 0 else " "
            line.append(bar, "not dim red" if drifting else "not dim green")
        yield line


def _prediction_table(predictions: list[Prediction]) -> Table:
    table = Table(
        Column("", width=1),
        Column("prediction", width=18, no_wrap=True),
        Column("sure", width=4, justify="right"),
        Column("tweet, sent without its label", ratio=1, no_wrap=True),
        box=None,
        expand=True,
        pad_edge=False,
        header_style="dim",
    )
    for each in predictions:
        label = each.label or ""
        right = label.casefold() == (each.answer or "").casefold()
        mark = Text("✓", "green") if right else Text("✗" if each.answer else "", "red")
        cells = (label, f"{each.confidence:.0%}", _one_line(each.text))
        table.add_row(mark, *(Text(printable(cell)) for cell in cells))
    for _ in range(SHOWN_PREDICTIONS - len(predictions)):
        table.add_row()
    return table


def _one_line(text: str) -> str:
    return " ".join(text.split())[:280]
