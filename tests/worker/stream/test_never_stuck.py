"""Input that a broker refuses or that unpacks to gigabytes, and trouble that lasts."""

import signal
import time

import psutil
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from tests.pipeline import labelled, unlabelled
from tests.support import wait_until

WEEK_MS = 7 * 24 * 3600 * 1000


def configure(pipeline, topic, name, value):
    change = ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource("topic", topic, incremental_configs=[change])
    pipeline.admin.incremental_alter_configs([resource])[resource].result()
    wait_until(
        lambda: pipeline.admin.describe_configs([resource])[resource].result()[name].value == value
    )


def trouble(worker, reason):
    return worker.metric("tallybird_trouble_seconds", reason=reason)


def test_strict_topics_stop_nothing_though_they_turn_strict_mid_stream(each_pipeline):
    pipeline = each_pipeline
    pipeline.create(pipeline.input)
    strict = {"cleanup.policy": "compact", "message.timestamp.before.max.ms": "60000"}
    pipeline.create(pipeline.dead_letters, config=strict)
    worker = pipeline.start()
    pipeline.produce([b"{"], timestamp=int(time.time() * 1000) - WEEK_MS)
    pipeline.wait_for(pipeline.dead_letters, 1)
    assert worker.metric("tallybird_kafka_failures_total") == 0

    configure(pipeline, pipeline.output, "cleanup.policy", "compact")
    pipeline.produce([*unlabelled(1), b"no key and no id", *unlabelled(1, start=1)])
    keys = {each.key().decode() for each in pipeline.wait_for(pipeline.output, 3)}
    assert keys == {"u0", f"{pipeline.input}/0/2", "u1"}

    configure(pipeline, pipeline.output, "max.message.bytes", "20000")
    pipeline.produce(unlabelled(1, start=2), headers=[("large", b"x" * 30_000)])
    pipeline.produce(unlabelled(1, start=3))
    assert len(pipeline.predictions(4)) == 4
    letters = pipeline.wait_for(pipeline.dead_letters, 2)
    assert dict(letters[1].headers())["tallybird.error"] == b"too_large"
    wait_until(lambda: worker.metric("tallybird_trouble_seconds") == 0)


def test_a_silent_broker_is_reported_before_any_call_gives_up(pipeline, broker):
    worker = pipeline.start()
    broker.process.send_signal(signal.SIGSTOP)
    try:
        wait_until(lambda: trouble(worker, "kafka_unreachable"))
        assert worker.metric("tallybird_kafka_failures_total") == 0
    finally:
        broker.process.send_signal(signal.SIGCONT)
    wait_until(lambda: worker.metric("tallybird_trouble_seconds") == 0)


def test_a_compressed_backlog_of_a_gigabyte_takes_little_memory(each_pipeline):
    pipeline, padding = each_pipeline, "x" * 100_000
    pipeline.create(pipeline.input, 4)
    config = {"compression.type": "zstd", "linger.ms": 100}
    # Ordinary messages come first, so that nothing warns of what follows.
    pipeline.produce(labelled(3000))
    pipeline.produce(labelled(6000, start=3000), config=config, headers=[("padding", padding)])
    large = (each | {"padding": padding} for each in labelled(4000, start=9000))
    pipeline.produce(large, config=config)
    pipeline.produce(unlabelled(1))
    # Compiling the kernels, on a new machine, takes memory too.
    pipeline.learned_digest(labelled(3))
    worker = pipeline.start()
    process, peak = psutil.Process(worker.process.pid), 0

    def is_done():
        nonlocal peak
        peak = max(peak, process.memory_info().rss)
        return worker.metric("tallybird_messages_total") == 13_001

    wait_until(is_done, seconds=400)
    assert peak < 900 << 20
    assert pipeline.predictions(1)[0]["model"] == 13_000
