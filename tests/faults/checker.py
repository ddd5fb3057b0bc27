"""Judges a finished run from the topics alone, sharing no code with the worker."""

import json
from collections import Counter


def source(message):
    return f"{message.topic()}/{message.partition()}/{message.offset()}"


def outwaited(pipeline, letters):
    """The refused verdicts whose tweet a broker's fault held up until ten seconds after them."""
    messages = [each for each in pipeline.read(pipeline.input) if each.value()]
    sent = {each.key(): each.timestamp()[1] for each in messages}
    return {
        source(each)
        for each in messages
        if source(each) in letters
        and sent.get(each.key().removeprefix(b"verdict:"), 0) > each.timestamp()[1] + 9_000
    }


def sort_input(pipeline, given_up):
    """The labelled messages, each tweet's id and labels before it, the broken and the skipped.

    A verdict is a labelled message with its tweet's text or, if there is no such tweet, broken.
    """
    examples, tweets, broken, skipped = [], {}, set(), 0
    verdicts, texts = {}, {}
    learned_before = Counter()
    for message in pipeline.read(pipeline.input):
        if message.value() is None:
            skipped += 1
            continue
        try:
            content = json.loads(message.value())
        except ValueError:
            broken.add(source(message))
            continue
        if "text" not in content:
            verdicts[source(message)] = content
        elif "label" in content:
            examples.append(content)
            learned_before[message.partition()] += "id" not in content
        else:
            tweets[source(message)] = content["id"], learned_before[message.partition()]
            texts[content["id"]] = content["text"]
    for place, verdict in verdicts.items():
        if verdict["id"] in texts and place not in given_up:
            examples.append(verdict | {"text": texts[verdict["id"]]})
        else:
            broken.add(place)
    return examples, tweets, broken, skipped


def exactly_once(what, expected, found):
    counts = Counter(found)
    problems = {
        "missing": len(expected - counts.keys()),
        "doubled": sum(count > 1 for count in counts.values()),
        "unexpected": len(counts.keys() - expected),
    }
    return [f"{count} {what} {problem}" for problem, count in problems.items() if count]


def check(pipeline, stores):
    """A summary, and the broken promises. The workers must have drained the input and stopped."""
    letters = pipeline.read(pipeline.dead_letters)
    origins = [dict(letter.headers())["tallybird.source"].decode() for letter in letters]
    examples, tweets, broken, skipped = sort_input(pipeline, outwaited(pipeline, set(origins)))
    predictions = [json.loads(message.value()) for message in pipeline.read(pipeline.output)]
    faults = exactly_once("predictions", tweets.keys(), (each["source"] for each in predictions))
    faults += exactly_once("dead letters", broken, origins)
    for prediction in predictions:
        identity, labels_before = tweets.get(prediction["source"], (None, 0))
        if prediction["id"] != identity or prediction["model"] < labels_before:
            faults.append(f"a wrong or stale prediction: {prediction}")
            break
    digest = pipeline.learned_digest(examples)
    for store in stores:
        model = pipeline.inspect(store)
        if model["digest"] != digest:
            faults.append(f"the digest in {store} is not that of `learn`")
        if (folded := model["version"] + model["repeats"] + model["rejections"]) != len(examples):
            faults.append(f"{store} accounts for {folded} of {len(examples)} labels")
    aborted = len(pipeline.read(pipeline.output, "read_uncommitted")) - len(predictions)
    summary = {
        "labelled": len(examples),
        "predictions": len(predictions),
        "dead letters": len(letters),
        "skipped": skipped,
        "aborted predictions": aborted,
    }
    return summary, faults
