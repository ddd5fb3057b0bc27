from unittest import mock

import pytest

from worker.files.reader import Account, read_rows
from worker.messages.fields import FileFields


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Save the content, and read it as ([id, text, label] for each row, bad rows)."""
    folder = tmp_path_factory.mktemp("files")

    def read(content, name="tweets.csv", need_labels=True, **fields):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with mock.patch.object(Account, "add", autospec=True, side_effect=Account.add) as add:
            rows = [
                list(row)
                for batch in read_rows([path], FileFields(**fields), need_labels)
                for row in zip(batch.ids, batch.texts, batch.labels, strict=True)
            ]
        return rows, [bad_row for call in add.call_args_list for bad_row in call.args[-1]]

    return read
