from worker.kafka.base import Partition
from worker.verdicts.verdict import Sent, Tweet, is_outdated, match


def tweet(time, text="a", partition=1, offset=None, **rest):
    return Tweet(Sent(Partition("in", partition), offset or time, time), text, **rest)


def test_a_reused_id_means_the_latest_tweet_before_the_verdict(verdict_at):
    tweets = [tweet(30, "third"), tweet(10, "first"), tweet(20, "second")]
    chosen = [match(verdict_at(0, time=time), tweets).tweet.text for time in (5, 15, 25, 35)]
    assert chosen == ["first", "first", "second", "third"]


def test_an_earlier_verdict_does_not_make_its_tweet_the_latest(verdict_at):
    tweets = [tweet(10, "old"), tweet(20, "new"), tweet(30, "old", label="bad", is_verdict=True)]
    assert match(verdict_at(0, time=40), tweets).tweet.text == "new"


def test_within_a_partition_offsets_tell_the_order_whatever_the_clocks(verdict_at):
    tweets = [tweet(50, "before", 0, offset=1), tweet(50, "after", 0, offset=3)]
    assert match(verdict_at(2, time=99), tweets).tweet.text == "before"


def test_a_correction_still_knows_what_was_served(verdict_at):
    tweets = [tweet(10, served="bad", review="unsure"), tweet(20, label="fine")]
    found = match(verdict_at(0, time=30), tweets)
    assert (found.tweet.served, found.tweet.review) == ("bad", "unsure")


def test_a_verdict_with_a_text_needs_no_tweet_and_takes_none_with_another_text(verdict_at):
    assert match(verdict_at(0), []) is None
    found = match(verdict_at(0, text="own"), [tweet(0, "other", served="bad")])
    assert (found.tweet.text, found.tweet.served) == ("own", None)


def test_a_later_label_outdates_a_verdict_unless_it_came_with_the_tweet_itself(verdict_at):
    def is_dropped(*tweets, learned_meanwhile=()):
        verdict = verdict_at(0, "good", time=20)
        found = match(verdict, tweets)
        return is_outdated(verdict, found.tweet, [*found.labels, *learned_meanwhile])

    assert is_dropped(tweet(10), tweet(30, label="bad"))
    assert is_dropped(tweet(10, label="fine"), tweet(30, label="bad"))
    assert not is_dropped(tweet(30, label="bad"))
    assert not is_dropped(tweet(30, label="bad"), learned_meanwhile=[tweet(30, label="bad")])
    assert is_dropped(tweet(10), learned_meanwhile=[tweet(30, label="bad")])
    assert not is_dropped(tweet(10), tweet(15, label="bad"))
    assert not is_dropped(tweet(10), tweet(30, label="good"))
    assert not is_dropped(tweet(10), tweet(30, "the id, reused", label="bad"))
