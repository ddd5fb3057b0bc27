"""The command with which people label tweets."""

from worker.cli.command import command
from worker.cli.parameters import option
from worker.messages.fields import Fields
from worker.options import Connection, Labelling, Topics
from worker.registry.access import RegistryAccess
from worker.terminal import note


@command
@option("--review-topic", "The topic of tweets to label. Default: GROUP.review.")
@option("--topic", "The input topic that the labels go to. Default: each tweet's own.")
@option("--classes", "The classes to offer first, in order. Default: the model's.", multiple=True)
def review(
    connection: Connection,
    topics: Topics,
    fields: Fields,
    access: RegistryAccess,
    review_topic: str | None,
    topic: str | None,
    classes: tuple[str, ...],
) -> None:
    """Label the tweets that workers sent for review, one key each.

    Workers send them with --review-below and --audit-rate. Several people can review at once.
    """
    from worker.verdicts.review_session import review_in_terminal

    source = Labelling(review_topic=review_topic).topic(topics)
    sent = review_in_terminal(connection, topics, source, topic, fields, classes, access.open())
    note(f"Labels sent: {sent:,}.")
