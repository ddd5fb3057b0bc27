"""`tallybird review`, through a real terminal."""

import json
import os
import pty
import re
import select
import subprocess
import termios
from contextlib import ExitStack, closing

from tests.support import TALLYBIRD, wait_until

TWEET = re.compile(r"tweet (\d+) ")
KEYS = "q quit"


class Terminal:
    def __init__(self, pipeline, *options):
        self._ours, self._theirs = pty.openpty()
        self.screen = ""
        self._process = subprocess.Popen(
            [TALLYBIRD, "review", *options],
            env=pipeline.environment,
            stdin=self._theirs,
            stdout=self._theirs,
            stderr=self._theirs,
        )

    def read(self):
        while select.select([self._ours], [], [], 0)[0]:
            self.screen += os.read(self._ours, 1 << 16).decode(errors="replace")
        assert "Traceback" not in self.screen, self.screen
        return self.screen

    def tweet(self):
        """The number of the tweet that awaits a key, if one does."""
        *_, last, after = ["", *self.read().split(KEYS)]
        shown = TWEET.search(last)
        return int(shown[1]) if shown and not re.search("→|Skipped|Undone", after) else None

    def next_tweet(self):
        return wait_until(self.tweet)

    def press(self, keys):
        prompts = self.read().count(KEYS)
        os.write(self._ours, keys.encode())
        wait_until(lambda: self.read().count(KEYS) > prompts)

    def quit(self, key="q"):
        os.write(self._ours, key.encode())
        wait_until(lambda: self.read() and self._process.poll() is not None)
        assert self._process.returncode == 0, self.read()
        assert termios.tcgetattr(self._theirs)[3] & termios.ECHO

    def close(self):
        self._process.kill()
        self._process.wait()
        os.close(self._ours)
        os.close(self._theirs)


def tweets(count):
    return [{"id": f"t{n}", "text": f"tweet {n} \x1b[2J[bold]"} for n in range(1, count + 1)]


def answers(pipeline):
    messages = (json.loads(message.value()) for message in pipeline.read(pipeline.input))
    return [message for message in messages if "label" in message]


def test_one_person_gets_a_classifier_going_and_loses_nothing(pipeline):
    worker = pipeline.start("--classes=good,bad", "--review-below=0.75", "--partitions=1")
    sent = [*tweets(4), {"text": "tweet 5 has no id"}]
    pipeline.produce(sent)
    asked = json.loads(pipeline.wait_for(f"{pipeline.group}.review", 5)[0].value())
    assert asked == pipeline.predictions(5)[0] | {"text": sent[0]["text"], "review": "unsure"}

    with closing(Terminal(pipeline)) as terminal:
        assert terminal.next_tweet() == 1
        assert "[1] good  [2] bad" in terminal.screen
        assert "\x1b[2J" not in terminal.screen
        assert r"\x1b[2J[bold]" in terminal.screen
        terminal.press("2")
        terminal.press("u")
        assert terminal.next_tweet() == 1
        terminal.press("1")
        worker.wait_version(1)
        terminal.press("u")
        assert terminal.next_tweet() == 1
        terminal.press("2")
        assert terminal.next_tweet() == 2
        terminal.press("s\x1b[1;2A")
        assert terminal.next_tweet() == 3
        terminal.press("/Good\r")
        assert terminal.next_tweet() == 4
        terminal.quit("\x03")
    with closing(Terminal(pipeline)) as terminal:
        for number in (4, 5, 2):
            assert terminal.next_tweet() == number
            terminal.press("1")
        terminal.quit()
        assert "Labels sent: 3." in terminal.screen

    worker.wait_version(6)
    assert worker.metric("tallybird_reviews_total", reason="unsure") == 5
    worker.stop()
    assert {answer["review"] for answer in answers(pipeline)} == {"unsure"}
    expected = [tweet | {"label": "bad" if tweet is sent[0] else "good"} for tweet in sent]
    assert pipeline.inspect()["digest"] == pipeline.learned_digest(expected, "--classes=good,bad")


def test_two_people_share_the_tweets(each_pipeline):
    pipeline = each_pipeline
    worker = pipeline.start("--audit-rate=1", "--classes=good,bad")
    pipeline.produce([{"text": "a first label", "label": "bad"}])
    worker.wait_version(1)
    pipeline.produce(tweets(24))
    with ExitStack() as stack:
        first = stack.enter_context(closing(Terminal(pipeline)))
        first.next_tweet()
        assert "The model says bad" in first.screen
        second = stack.enter_context(closing(Terminal(pipeline)))
        second.next_tweet()

        def label_some():
            for terminal, key in ((first, "\r"), (second, "1")):
                if terminal.tweet():
                    terminal.press(key)
            return len({answer.get("id") for answer in answers(pipeline)}) == 25

        wait_until(label_some)
        first.quit()
        second.quit()
    labels = [answer["label"] for answer in answers(pipeline) if "id" in answer]
    # Only the tweet on the first screen, when the second person came, can go to both.
    assert len(labels) in (24, 25)
    assert set(labels) == {"good", "bad"}


def test_it_says_what_is_missing(pipeline):
    command = [TALLYBIRD, "review"]
    piped = subprocess.run(
        command, env=pipeline.environment, input="", capture_output=True, text=True
    )
    assert "reads keys from a terminal" in piped.stderr
    with closing(Terminal(pipeline)) as terminal:
        wait_until(lambda: "--review-below" in terminal.read())
