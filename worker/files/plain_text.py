"""A file with one unlabelled text on each line."""

import logging
from collections.abc import Iterable, Iterator

from worker.files.json_rows import numbered
from worker.files.request import Block, Request
from worker.messages.decoder import Decoded
from worker.messages.rows import Rows
from worker.messages.values import as_text, clean_column

logger = logging.getLogger(__name__)


def read_plain_text(blocks: Iterable[str], request: Request) -> Iterator[Block]:
    logger.info("%s: no header found, so each line is one text", request.file)
    for contents, lines in numbered(blocks):
        texts = list(map(str.strip, contents))
        _, refused = clean_column(texts, as_text)
        rows = Rows(range(len(texts)), [None] * len(texts), texts, [None] * len(texts))
        failures = [refusal.at(at) for at, refusal in refused.items()]
        yield Block(Decoded(rows.without(refused), 0, failures), lines.copy)
