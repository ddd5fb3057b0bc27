"""Where producers put a post: Twitter, Bluesky, Mastodon, Kafka Connect and Debezium."""

import html
import re
from collections.abc import Iterable
from typing import Any, TypedDict

from worker.messages.deserialise import Document, parse_text

ENVELOPES = ("payload", "data", "tweet", "after")
"""Kafka Connect, Twitter v2, Twitter's archive and Debezium wrap the post in one of these."""
_NOTES = ("note_tweet", "note_post")
LONGER_TEXTS = ("retweeted_status", "extended_tweet", *_NOTES, "full_text")
"""Beside any of these, `text` may be cut short."""
REFERENCES = ("referenced_tweets", "referenced_posts")
MASTODON_KEY = "spoiler_text"
"""Every Mastodon status has it, and its `content` is then HTML."""
NOTICES = (
    *("delete", "limit", "scrub_geo", "status_withheld", "disconnect", "warning", "errors"),
    *("withheld", "drop", "undrop", "tweet_edit", "user_withheld", "user_profile_modification"),
    *("user_delete", "user_protect", "user_suspend"),
    *("user_undelete", "user_unprotect", "user_unsuspend"),
)

_OTHER_TEXTS = frozenset((*LONGER_TEXTS, *REFERENCES, "commit", "record"))
_BLUESKY_POST = "app.bsky.feed.post"
_BLUESKY_KEYS = ("did", "kind", "$type", "commit", "collection", "rkey", "operation", "record")
_HTML_BREAK = re.compile(r"<br ?/?>|</(?:p|li|blockquote)>")
_HTML_TAG = re.compile(r"<[^<>]*+>")
_NOTHING: Document = {}


def outline(paths: Iterable[str]) -> Any:
    """A type for msgspec with only the keys read here and by `paths`, so that it skips the rest."""

    def only(keys: dict[str, Any]) -> Any:
        return TypedDict("Outline", keys, total=False)  # type: ignore[operator]

    named = {key: Any for path in paths for key in (path, path.partition(".")[0])}
    texts: dict[str, Any] = dict.fromkeys(("id", "text", "full_text", "content"), Any)
    texts |= dict.fromkeys(("extended_tweet", *_NOTES), only(texts) | None)
    marks = ("id_str", "op", "event", MASTODON_KEY, *REFERENCES, *_BLUESKY_KEYS, *NOTICES)
    post = texts | dict.fromkeys(marks, Any)
    post |= dict.fromkeys(("retweeted_status", "reblog"), only(texts) | None)
    post["includes"] = only(dict.fromkeys(("tweets", "posts"), list[only(texts)]))  # type: ignore[misc]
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
    if document.get("event") == "delete":  # Mastodon's, whose payload is only an id.
        return None
    if isinstance(payload := document.get("after" if "op" in document else "payload"), str):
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


def text_of(post: Document, message: Document, path: str | None) -> Any:
    """What is at `path`, or else the post's fullest text: for a repost, the original's."""
    if post.get(MASTODON_KEY) is not None and path in (None, "content"):
        content = (_part(post, "reblog") or post).get("content")
        if isinstance(content, str):
            return html.unescape(_HTML_TAG.sub("", _HTML_BREAK.sub("\n", content))).strip()
    if path:
        return at_path(post, path)
    if _OTHER_TEXTS.isdisjoint(post):
        return post.get("text")
    if record := _part(_bluesky_commit(post), "record"):
        return record.get("text")
    if "retweeted_status" in post:
        post = _part(post, "retweeted_status") or post
    elif references := post.get("referenced_tweets") or post.get("referenced_posts"):
        post = _original(references, _part(message, "includes")) or post
    return (
        _part(post, "extended_tweet").get("full_text")
        or (_part(post, "note_tweet") or _part(post, "note_post")).get("text")
        or post.get("full_text")
        or post.get("text", post.get("full_text"))
    )


def _objects_in(value: object) -> list[Document]:
    return [item for item in value if type(item) is dict] if type(value) is list else []


def _original(references: object, includes: Document) -> Document | None:
    """The retweeted post: among the includes, or in the reference, where twarc moves it."""
    for reference in _objects_in(references):
        if reference.get("type") == "retweeted":
            for post in [reference, *_objects_in(includes.get("tweets") or includes.get("posts"))]:
                if "text" in post and post.get("id") == reference.get("id"):
                    return post
    return None


def _bluesky_commit(event: Document) -> Document:
    """The change to a post that a Jetstream event holds. Version 2 does not nest it."""
    commit = _part(event, "commit") if "commit" in event else event
    return commit if commit.get("collection") == _BLUESKY_POST else _NOTHING


def id_of(post: Document) -> Any:
    if "did" in post:
        match post["did"], _bluesky_commit(post):
            case str(author), {"rkey": str(key)}:
                return f"at://{author}/{_BLUESKY_POST}/{key}"
    # JavaScript rounds a numeric id above 2^53, which is why Twitter also sends id_str.
    return post.get("id_str") or post.get("id")


def is_notice(document: Document) -> bool:
    """Whether a document with no text is a stream's housekeeping, and so nobody's mistake."""
    if "did" in document and ("kind" in document or "$type" in document):
        commit = _bluesky_commit(document)
        return not commit or commit.get("operation") == "delete"
    if document.get("op") in ("d", "t") or document.get("event") == "delete":
        return True
    if "payload" in document and document["payload"] is None:
        return True
    if document.get("data"):  # A page of tweets lists the errors of some beside the others.
        return False
    return any(isinstance(part, dict | list) and part != [] for part in map(document.get, NOTICES))
