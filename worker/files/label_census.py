"""Looks at a file's labels together, for what no single one shows."""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches

from model_store.labels import label_key
from model_store.limits import MAX_CLASSES
from worker.files.input_file import FileError

logger = logging.getLogger(__name__)

_JOINT = re.compile(r"\s*[,;|#]\s*")
_PUNCTUATION = re.compile(r"""^[\s.,;:'"]+|[\s.,;:!?'"]+$|(?<=[^\W\d])[\s_-]+(?=[^\W\d])""")
_FEW_ROWS = 6
_TIMES_RARER = 20
_ALIKE = 0.85


class LabelCensus:
    def __init__(self) -> None:
        self._counts: Counter[str | None] = Counter()

    def add(self, labels: Iterable[str | None]) -> None:
        """Raises if one label is a list of others, as 1,2 is beside 1 and 2."""
        if (known := len(self._counts)) > 10 * MAX_CLASSES:
            return
        self._counts.update(labels)
        for label in filter(None, self._counts) if len(self._counts) > known else ():
            parts = set(_JOINT.split(label))
            if len(parts) > 1 and parts <= self._counts.keys():
                raise FileError(
                    f"rows have several labels, such as {label!r}, and a model learns one for each "
                    "row; keep one, or learn a model for each label"
                )

    def warn_of_mistakes(self, file: str) -> None:
        sizes = [size for label, size in self._counts.items() if label]
        if len(sizes) >= _FEW_ROWS and sizes.count(1) > sum(sizes) / 2:
            logger.warning("%s: most rows have a label of their own; check --label-field", file)
        else:
            self._warn_of_near_misses(file)

    def _warn_of_near_misses(self, file: str) -> None:
        """A label that differs from a commoner one in punctuation or, if it is rare, in a typo."""
        spellings: dict[str, str] = {}
        sizes: Counter[str] = Counter()
        for label, count in self._counts.most_common(2 * MAX_CLASSES):
            if label:
                sizes[spellings.setdefault(label_key(label), label)] += count
        bare = {label: _PUNCTUATION.sub("", key) for key, label in spellings.items()}
        usual: dict[str, str] = {}
        for label in sorted(sizes, key=lambda label: (-sizes[label], len(label))):
            common = [key for key in usual if sizes[usual[key]] >= _TIMES_RARER * sizes[label]]
            alike = [key for key in usual if key and key == bare[label]]
            if not any(map(str.isdigit, label)):
                alike += get_close_matches(bare[label], common, 1, _ALIKE)
            if alike:
                logger.warning(
                    "%s: the label %r (rows: %d) is a class apart from %r; if they are one, "
                    "correct it, or join them with --label-map",
                    *(file, label, sizes[label], usual[alike[0]]),
                )
            else:
                usual[bare[label]] = label
