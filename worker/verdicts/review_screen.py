"""`tallybird review` in a terminal: one tweet at a time, and one key for each."""

import os
import select
import sys
import termios
import tty
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from model_store.labels import label_key
from worker.terminal import printable
from worker.verdicts.review_queue import Question, ReviewQueue

_SKIP, _UNDO, _TYPE = "s", "u", "/"
_QUIT = ("q", "\x03", "\x04")
_ENTER, _BACKSPACE, _ESCAPE = ("\n", "\r"), ("\x7f", "\b"), "\x1b"
_CLASS_KEYS = "1234567890abcdefghijklmnoprtvwxyz"
_SHOWN_CHARACTERS = 2000
_WAIT_SECONDS = 0.1


@contextmanager
def single_keys() -> Iterator[None]:
    """Ctrl-C becomes a key too, so that it cannot strike in the middle of a commit."""
    before = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin)
        mode = termios.tcgetattr(sys.stdin)
        mode[tty.LFLAG] &= ~termios.ISIG
        termios.tcsetattr(sys.stdin, termios.TCSANOW, mode)
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)


def _pressed() -> str:
    if not select.select([sys.stdin], [], [], _WAIT_SECONDS)[0]:
        return ""
    keys = os.read(sys.stdin.fileno(), 1024).decode(errors="ignore") or _QUIT[-1]
    # An arrow or function key arrives as Escape and then digits or letters, which name no class.
    typed, escape, _ = keys.partition(_ESCAPE)
    return typed + escape


class ReviewScreen:
    """`first_classes` is asked only when a tweet comes from a model that has learned nothing."""

    def __init__(self, classes: Sequence[str], first_classes: Callable[[], Sequence[str]]) -> None:
        self._classes = list(classes)
        self._first_classes = first_classes
        self._console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
        self._shown: object = self
        self._typing: str | None = None

    def run(self, queue: ReviewQueue) -> None:
        """Return when the person quits."""
        while True:
            self._show(queue.current)
            for key in _pressed():
                if self._typing is not None:
                    self._type(key, queue)
                elif key in _QUIT:
                    queue.finish()
                    return
                else:
                    self._press(key, queue)
                self._show(queue.current)
            queue.work()

    def say(self, words: str, style: str = "dim") -> None:
        self._console.print(Text(printable(words), style))

    def _press(self, key: str, queue: ReviewQueue) -> None:
        labels = dict(zip(_CLASS_KEYS, self._classes, strict=False))
        if key == _UNDO:
            self.say("Undone." if queue.undo() else "Nothing to undo.")
        elif not (question := queue.current):
            return
        elif key == _SKIP:
            self._decide(None, queue)
        elif key == _TYPE:
            self._typing = ""
            print("label: ", end="", flush=True)
        elif label := question.label if key in _ENTER else labels.get(key):
            self._decide(label, queue)

    def _type(self, key: str, queue: ReviewQueue) -> None:
        typed = self._typing or ""
        if key in (*_ENTER, _ESCAPE, *_QUIT[1:]):
            self._typing = None
            print(flush=True)
            if key in _ENTER and typed.strip():
                self._decide(self._offer(typed.strip()), queue)
        elif key in _BACKSPACE or key.isprintable():
            self._typing = typed[:-1] if key in _BACKSPACE else typed + key
            print(f"\r\x1b[Klabel: {self._typing}", end="", flush=True)

    def _decide(self, label: str | None, queue: ReviewQueue) -> None:
        queue.decide(label)
        self.say(f"→ {label}" if label else "Skipped.", "green" if label else "dim")

    def _offer(self, label: str) -> str:
        """The class of this name. A new one gets the next key, so that no key ever changes."""
        known = {label_key(name): name for name in self._classes}
        if label_key(label) not in known:
            self._classes.append(label)
        return known.get(label_key(label), label)

    def _show(self, question: Question | None) -> None:
        if question is self._shown:
            return
        self._shown = question
        self._console.print()
        if question is None:
            self.say("Waiting for tweets to review.  u undo  q quit")
            return
        for name in question.probabilities or self._classes or self._first_classes():
            self._offer(name)
        text = " ".join(question.text.split())
        self.say(text[:_SHOWN_CHARACTERS] + "…" * (len(text) > _SHOWN_CHARACTERS), "bold")
        if question.label:
            self.say(f"The model says {question.label} ({question.confidence or 0:.0%}).", "cyan")
        else:
            self.say("The model has no guess yet.", "cyan")
        keys = zip(_CLASS_KEYS, self._classes, strict=False)
        self.say("  ".join(f"[{key}] {name}" for key, name in keys), "")
        agree = "Enter agree  " if question.label else ""
        self.say(f"{agree}/ type a label  s skip  u undo  q quit")
