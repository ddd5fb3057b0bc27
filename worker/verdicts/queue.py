"""The verdicts of one input partition that are neither learned nor refused yet."""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import msgspec

from worker.kafka.base import Commit
from worker.messages.refusals import RefusalError
from worker.verdicts.verdict import Finding, Match, Verdict

# Their offsets must fit in the 4,096 characters of a commit's metadata.
_MOST_REFUSED = 200


class _Metadata(msgspec.Struct, forbid_unknown_fields=True):
    """Committed beside the offset of the oldest verdict that waits."""

    read: int
    """Every message before this offset is done with, unless it is a verdict."""
    refused: list[int]
    """The verdicts among those that have their dead letter."""


@dataclass
class VerdictQueue:
    """Gives verdicts up in offset order, which the journal's high-water mark depends on.

    Past `room` bytes it keeps only an offset, from which the rest are read from Kafka again. A
    partition's new owner starts that way too.
    """

    room: int
    read: int
    unread: int | None = None
    unread_since: float = 0
    refused: set[int] = field(default_factory=set)
    waiting: deque[Verdict] = field(default_factory=deque)
    findings: deque[Finding] = field(default_factory=deque)
    """For the first of those waiting."""

    @classmethod
    def resumed(cls, commit: Commit, room: int, now: float) -> Self:
        with suppress(msgspec.DecodeError):
            read, refused = msgspec.structs.astuple(
                msgspec.json.decode(commit.metadata, type=_Metadata)
            )
            if commit.offset < read:
                return cls(room, read, commit.offset, now, set(refused))
        return cls(room, commit.offset)

    def __bool__(self) -> bool:
        return bool(self.waiting) or self.unread is not None

    def commit(self) -> Commit:
        offset = self.waiting[0].sent.offset if self.waiting else self.unread
        if offset is None:
            return Commit(self.read, "")
        self.refused = {each for each in self.refused if each >= offset}
        metadata = _Metadata(self.read, sorted(self.refused))
        return Commit(offset, msgspec.json.encode(metadata).decode())

    def add(self, verdict: Verdict) -> None:
        if self.unread is not None or verdict.sent.offset in self.refused:
            return
        if self.room > 0:
            self.waiting.append(verdict)
            self.room -= verdict.size
        else:
            self.unread, self.unread_since = verdict.sent.offset, verdict.seen

    def refill(self, verdicts: Iterable[Verdict], until: int) -> None:
        """Take the verdicts that lie between `unread` and `until`."""
        since, self.unread = self.unread_since, None
        for verdict in verdicts:
            verdict.seen = min(max(since, verdict.sent.time / 1000), verdict.seen)
            self.add(verdict)
        if self.unread is None and until < self.read:
            self.unread = until

    def settle(
        self, most_letters: int
    ) -> tuple[list[tuple[Verdict, Match]], list[tuple[Verdict, RefusalError]]]:
        """The verdicts to learn now, and those whose dead letters go in the next commit.

        One that follows a refusal stays until that commit is made. Learning it would move the mark
        past the refused one, which after a crash could be neither refused nor learned.
        """
        matched: list[tuple[Verdict, Match]] = []
        refused: list[tuple[Verdict, RefusalError]] = []
        held: list[tuple[Verdict, Match]] = []
        while self.findings:
            verdict, finding = self.waiting[0], self.findings[0]
            if isinstance(finding, Match):
                (held if refused else matched).append((verdict, finding))
            elif len(refused) == most_letters or (held and len(self.refused) >= _MOST_REFUSED):
                break
            else:
                refused.append((verdict, finding))
                if held:
                    self.refused.add(verdict.sent.offset)
            self.waiting.popleft()
            self.findings.popleft()
        self.waiting.extendleft(verdict for verdict, _ in reversed(held))
        self.findings.extendleft(finding for _, finding in reversed(held))
        self.room += sum(verdict.size for verdict, _ in [*matched, *refused])
        return matched, refused
