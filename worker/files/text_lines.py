"""Files with one text on each line: plain, or with fastText's labels, as in `__label__pos nice`."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence

from worker.files.columns import Request
from worker.files.header import SEARCHED_LINES
from worker.files.input_file import DecodedBlock
from worker.files.splitting import numbered
from worker.messages.decoder import Decoded
from worker.messages.rows import Rows
from worker.messages.values import as_label, as_text, clean_column

logger = logging.getLogger(__name__)

_LABEL = re.compile(r"(?<!\S)__label__([^\s,;|]++)(?!\S)")


def is_fasttext(lines: Sequence[str]) -> bool:
    """Whether most lines start or end with a label. A table's header has none."""
    words = [line.split() for line in lines[:SEARCHED_LINES] if line.strip()]
    labelled = [bool(_LABEL.match(each[0]) or _LABEL.match(each[-1])) for each in words]
    return any(labelled[:1]) and 2 * sum(labelled) >= len(labelled)


def read_text_lines(
    blocks: Iterable[str], request: Request, labelled: bool
) -> Iterator[DecodedBlock]:
    found = "labels are fastText's" if labelled else "no header found"
    logger.info("%s: %s, so each line is one text", request.file, found)
    for contents, lines in numbered(blocks):
        texts = [_LABEL.sub("", line) for line in contents] if labelled else contents
        texts = list(map(str.strip, texts))
        rows = Rows(range(len(texts)), [None] * len(texts), texts, [None] * len(texts))
        _, refused = clean_column(texts, as_text)
        if labelled and not request.ignore_labels:
            found_labels = list(map(tuple, map(_LABEL.findall, contents)))
            rows.labels, several = clean_column(found_labels, lambda each: as_label(list(each)))
            refused |= several
        failures = [refusal.at(at) for at, refusal in refused.items()]
        yield DecodedBlock(Decoded(rows.without(refused), 0, failures), lines.copy)
