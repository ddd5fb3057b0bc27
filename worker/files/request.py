"""What every format's reader is asked for, and what it gives back."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from worker.files.columns import ID, LABEL, TEXT
from worker.messages.decoder import Decoded
from worker.messages.fields import Fields

logger = logging.getLogger(__name__)


class Block(NamedTuple):
    """Consecutive rows of a file, blank ones left out."""

    decoded: Decoded
    lines: Callable[[], list[int]]
    """Works out the line on which each row starts. The positions in `decoded` index its result."""


@dataclass(frozen=True)
class Request:
    file: str
    fields: Fields
    need_labels: bool
    ignore_labels: bool
    admits: Callable[[str], bool]

    def choose(self, names: Sequence[str]) -> Fields:
        """The fields as this file spells them; None for those that it lacks."""
        given = self.fields
        return replace(
            given,
            text_field=TEXT.choose(names, given.text_field),
            label_field=None if self.ignore_labels else LABEL.choose(names, given.label_field),
            id_field=ID.choose(names, given.id_field),
        )

    def announce(self, chosen: Fields, where: str = "") -> None:
        roles = {"text": chosen.text_field, "label": chosen.label_field, "id": chosen.id_field}
        choices = [f"{role} from {name!r}" for role, name in roles.items() if name]
        logger.info("%s: %s%s", self.file, ", ".join(choices) or "read as messages", where)
