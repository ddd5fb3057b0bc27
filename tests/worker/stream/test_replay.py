import json
import subprocess
import time

from tests.pipeline import labelled
from tests.support import TALLYBIRD


def test_letters_with_a_wrong_field_name_give_one_prediction_each(each_pipeline):
    pipeline = each_pipeline
    worker = pipeline.start("--keep", "lang")
    pipeline.produce(labelled(30))
    tweets = [{"id": f"u{n}", "body": "lovely staff", "lang": "en"} for n in range(1000)]
    pipeline.produce([*tweets, b"{"], headers=[("trace", b"7")])
    pipeline.wait_for(pipeline.dead_letters, 1001)

    mistyped = pipeline.command("replay", "--text-field", "bdy").stdout
    first = pipeline.command("replay", "--text-field", "body").stdout
    second = pipeline.command("replay", "--text-field", "body").stdout
    pipeline.produce([{"id": "last", "text": "lovely staff"}])

    assert "Replayed 0.\nLeft 1,000: unreadable with these options (no_text)" in mistyped
    assert f"Replayed 1,000 to {pipeline.input}.\nLeft 1: " in first
    assert "Replayed 0.\nPassed over 1,000" in second
    assert len(pipeline.read(pipeline.input)) == 30 + 1001 + 1000 + 1
    predictions = pipeline.wait_for(pipeline.output, 1001)
    replayed = [each for each in predictions if each.key() != b"last"]
    assert sorted(each.key().decode() for each in replayed) == sorted(each["id"] for each in tweets)
    assert {json.loads(each.value())["lang"] for each in replayed} == {"en"}
    assert {tuple(each.headers()) for each in replayed} == {(("trace", b"7"),)}
    assert len(pipeline.read(pipeline.dead_letters)) == 1001
    worker.stop()


def write_letters(pipeline, values, code, source=None, hours_ago=0, **more):
    added = {"error": code, "source": f"{source or pipeline.input}/0/0", **more}
    pipeline.produce(
        values,
        pipeline.dead_letters,
        headers=[(f"tallybird.{name}", value.encode()) for name, value in added.items()],
        timestamp=int((time.time() - 3600 * hours_ago) * 1000),
    )


def sent_back(pipeline):
    return sorted(each.value() for each in pipeline.read(pipeline.input))


def test_letters_that_a_filter_passed_over_are_sent_later_and_none_twice(pipeline):
    pipeline.create(pipeline.input)
    pipeline.create(pipeline.dead_letters, partitions=2)
    write_letters(pipeline, [b"a"], "no_text", hours_ago=5)
    write_letters(pipeline, [b"b"], "bad_label")
    write_letters(pipeline, [b"c"], "no_text")
    write_letters(pipeline, [b"cut"], "too_large", truncated="9")
    write_letters(pipeline, [b"astray"], "no_text", source="deleted")

    pipeline.command("replay", "--error", "no_text", "--since", "1h")
    assert sent_back(pipeline) == [b"c"]
    report = pipeline.command("replay").stdout
    assert sent_back(pipeline) == [b"a", b"b", b"c"]
    assert "Left 1: cut to fit" in report
    assert "Left 1: from no topic that exists" in report

    pipeline.delete(pipeline.dead_letters)
    pipeline.create(pipeline.dead_letters, partitions=2)
    write_letters(pipeline, [b"d"] * 6, "no_text")
    pipeline.command("replay")
    assert sent_back(pipeline) == [b"a", b"b", b"c", *[b"d"] * 6]


def test_a_replay_that_is_killed_or_overtaken_loses_and_doubles_nothing(pipeline):
    pipeline.create(pipeline.input)
    pipeline.create(pipeline.dead_letters)
    values = [b"%05d" % n for n in range(30_000)]
    write_letters(pipeline, values, "no_text")
    watcher = pipeline.consumer(pipeline.input, "read_uncommitted")

    def launch():
        return subprocess.Popen([TALLYBIRD, "replay"], env=pipeline.environment)

    with launch() as killed:
        assert watcher.poll(90)
        killed.kill()
    watcher.close()
    with launch(), launch():
        pass
    pipeline.command("replay")

    assert sent_back(pipeline) == values
