"""The real command line, with tripwires between the loop's steps.

SIGUSR1 arms the wire named in the file $TRIPWIRE as "ACTION STEP"; the file is deleted when it
trips. $WITHOUT_GUARD takes a guard out, to show that the checker notices. SIGUSR2 logs every
thread's stack.
"""

import faulthandler
import os
import signal
import time
from pathlib import Path

from confluent_kafka import Producer
from kafka import KafkaProducer

from worker.cli import main
from worker.journal.cursor import Cursor
from worker.journal.topic import Journal
from worker.kafka import kafka_python, librdkafka
from worker.messages.encoder import Encoder
from worker.stream.follower import Follower
from worker.stream.intake import Intake
from worker.stream.outlet import Outlet

STEPS = ("polled", "appended", "folded", "classified", "sent", "offsets-sent", "committed")
armed = []


class WirableProducer(Producer):
    """The methods of a C class cannot be replaced."""


def trip(step):
    if armed[1:] != [step]:
        return
    action = armed[0]
    armed.clear()
    Path(os.environ["TRIPWIRE"]).unlink(missing_ok=True)
    if action == "stall":
        time.sleep(float(os.environ["STALL_SECONDS"]))
    else:
        os.kill(os.getpid(), {"kill": signal.SIGKILL, "freeze": signal.SIGSTOP}[action])


def arm(*_):
    armed[:] = Path(os.environ["TRIPWIRE"]).read_text().split()


def wire(owner, method, before=None, after=None, when=lambda result: True):
    original = getattr(owner, method)

    def wired(*arguments, **keywords):
        if before:
            trip(before)
        result = original(*arguments, **keywords)
        if after and when(result):
            trip(after)
        return result

    setattr(owner, method, wired)


def remove_mark():
    admit = Cursor.admit

    def admit_everything(cursor, *entry):
        cursor.marks.clear()
        return admit(cursor, *entry)

    Cursor.admit = admit_everything


def remove_fencing():
    """Commit as a consumer that never joined, which the broker accepts from anyone."""
    for adapter, method in [
        (kafka_python.KafkaPythonConsumer, "group_metadata"),
        (librdkafka.LibrdkafkaConsumer, "consumer_group_metadata"),
    ]:

        def subscribe(reader, topics, original=adapter.subscribe, method=method):
            unjoined = getattr(reader._consumer, method)()
            reader.group_metadata = lambda: unjoined
            original(reader, topics)

        adapter.subscribe = subscribe


if __name__ == "__main__":
    wire(Intake, "poll", after="polled", when=len)
    wire(Follower, "append", after="appended")
    wire(Follower, "classify", before="folded")
    wire(Encoder, "encode", after="classified")
    wire(Outlet, "commit", after="committed")
    librdkafka.Producer = WirableProducer
    for producer in (KafkaProducer, WirableProducer):
        wire(producer, "send_offsets_to_transaction", before="sent", after="offsets-sent")
    wire(Journal, "append", after="chunk")
    if guard := os.environ.get("WITHOUT_GUARD"):
        {"mark": remove_mark, "fencing": remove_fencing}[guard]()
    signal.signal(signal.SIGUSR1, arm)
    faulthandler.register(signal.SIGUSR2)
    if os.environ.get("ARMED"):
        arm()
    main()
