"""Where producers put a post: plain objects, Twitter v1.1 and v2, Bluesky, Kafka Connect."""

from collections.abc import Iterable
from typing import Any, TypedDict

from worker.messages.deserialise import Document, parse_text

ENVELOPES = ("payload", "data", "tweet")
"""Kafka Connect, Twitter v2 and Twitter's archive wrap the post in one of these."""
LONGER_TEXTS = ("retweeted_status", "extended_tweet", "note_tweet", "full_text")
"""Beside any of these, `text` may be cut short."""
NOTICES = (
    *("delete", "limit", "scrub_geo", "status_withheld", "user_withheld"),
    *("disconnect", "warning", "errors"),
)

_BLUESKY_POST = "app.bsky.feed.post"
_NOTHING: Document = {}


def outline(paths: Iterable[str]) -> Any:
    """A type for msgspec with only the keys read here and by `paths`, so that it skips the rest."""

    def only(keys: dict[str, Any]) -> Any:
        return TypedDict("Outline", keys, total=False)  # type: ignore[operator]

    named = {key: Any for path in paths for key in (path, path.partition(".")[0])}
    texts: dict[str, Any] = {"id": Any, "text": Any, "full_text": Any}
    texts |= dict.fromkeys(("extended_tweet", "note_tweet"), only(texts) | None)
    post = texts | dict.fromkeys(("id_str", "referenced_tweets", "did", "kind", "commit"), Any)
    post |= dict.fromkeys(NOTICES, Any)
    post["retweeted_status"] = only(texts) | None
    post["includes"] = only({"tweets": list[only(texts)]})  # type: ignore[misc]
    inner = only(post | dict.fromkeys(ENVELOPES, Any) | named)
    return only(post | dict.fromkeys(ENVELOPES, inner | str | None) | named)


def _part(document: Document, key: str) -> Document:
    part = document.get(key)
    return part if type(part) is dict else _NOTHING


def at_path(document: Document, path: str) -> Any:
    """The value at a dotted path, or under a key with dots in it; None if there is none."""
    if path in document or "." not in path:
        return document.get(path)
    value: Any = document
    for step in path.split("."):
        if type(value) is list and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        elif type(value) is dict:
            value = value.get(step)
        else:
            return None
    return value


def unwrap(document: Document) -> Document | None:
    """What an envelope holds, or None if this is no envelope."""
    if isinstance(payload := document.get("payload"), str):
        inner = parse_text(payload)
        return {"text": inner} if isinstance(inner, str) else inner
    for key in ENVELOPES:
        if type(inner := document.get(key)) is dict:
            return inner
    return None


def envelopes_on(path: str, document: Document) -> list[Document]:
    """What the envelopes hold that a path such as payload.text leads through."""
    key, _, rest = path.partition(".")
    if key in ENVELOPES and (inner := _part(document, key)):
        return [inner, *envelopes_on(rest, inner)]
    return []


def text_of(post: Document, message: Document) -> Any:
    """The post's fullest text: for a retweet, the original's."""
    if "commit" in post:
        commit = _part(post, "commit")
        if commit.get("collection") == _BLUESKY_POST:
            return _part(commit, "record").get("text")
    if "retweeted_status" in post:
        post = _part(post, "retweeted_status") or post
    elif "referenced_tweets" in post:
        post = _included_original(post, message) or post
    return (
        _part(post, "extended_tweet").get("full_text")
        or _part(post, "note_tweet").get("text")
        or post.get("full_text")
        or post.get("text", post.get("full_text"))
    )


def _included_original(post: Document, message: Document) -> Document | None:
    match post["referenced_tweets"], _part(message, "includes").get("tweets"):
        case [{"type": "retweeted", "id": original}, *_], [*tweets]:
            for tweet in tweets:
                if type(tweet) is dict and tweet.get("id") == original:
                    return tweet
    return None


def id_of(post: Document) -> Any:
    if "commit" in post:
        match post.get("did"), post["commit"]:
            case str(author), {"collection": str(collection), "rkey": str(key)}:
                return f"at://{author}/{collection}/{key}"
    # JavaScript rounds a numeric id above 2^53, which is why Twitter also sends id_str.
    return post.get("id_str") or post.get("id")


def is_notice(document: Document) -> bool:
    """Whether a document with no text is a stream's housekeeping, and so nobody's mistake."""
    if "did" in document and "kind" in document:
        commit = _part(document, "commit")
        return commit.get("collection") != _BLUESKY_POST or commit.get("operation") == "delete"
    if "payload" in document and document["payload"] is None:
        return True
    if document.get("data"):  # A page of tweets lists the errors of some beside the others.
        return False
    return any(isinstance(part, dict | list) and part != [] for part in map(document.get, NOTICES))
