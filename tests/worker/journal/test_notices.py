import pytest

from worker.journal.notices import deleted_id

POST = {"collection": "app.bsky.feed.post", "rkey": "3k", "operation": "delete"}
URI = "at://did:plc:a/app.bsky.feed.post/3k"
ROW = {"op": "d", "before": {"id": 7, "key": "k7", "text": "hi"}, "after": None}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            {"delete": {"status": {"id": 1e18, "id_str": "1000000000000000001"}}},
            "1000000000000000001",
        ),
        ({"data": {"delete": {"tweet": {"id": "20", "author_id": "12"}}}}, "20"),
        ({"did": "did:plc:a", "kind": "commit", "commit": POST}, URI),
        ({"did": "did:plc:a"} | POST, URI),
        (ROW, "7"),
        ({"schema": {}, "payload": ROW}, "7"),
        (ROW | {"before": '{"id": 7}'}, "7"),
        ({"stream": ["public"], "event": "delete", "payload": "109"}, "109"),
        ({"did": "did:plc:a", "commit": POST | {"collection": "app.bsky.feed.like"}}, None),
        ({"did": "did:plc:a", "commit": POST | {"operation": "create"}}, None),
        ({"delete": {"favorite": {"tweet_id": 20}}}, None),
        ({"data": {"user_delete": {"user": {"id": "12"}}}}, None),
        (ROW | {"op": "u", "after": {"id": 7, "text": "ho"}}, None),
        ({"id": "5", "text": "delete this before noon"}, None),
        ({"event": "delete", "payload": {"odd": 1}}, None),
        ("delete", None),
    ],
)
def test_only_a_posts_delete_notice_names_an_id(message, expected):
    assert deleted_id(message, None) == expected


@pytest.mark.parametrize("field", ["key", "after.key", "payload.after.key"])
def test_a_deleted_row_is_known_by_the_workers_id_field(field):
    assert deleted_id({"payload": ROW}, field) == "k7"
