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
_FOLLOWING_BYTES = 1 << 20


class _Metadata(msgspec.Struct, forbid_unknown_fields=True):
    """Committed beside the offset of the oldest verdict that waits."""

    offset: int
    """That offset, in case a tool moves it and copies this along."""
    read: int
    """Every message before this offset is done with, unless it is a verdict."""
    refused: list[int]
    """The verdicts among those that have their dead letter."""


@dataclass
class VerdictQueue:
    """Gives verdicts up in offset order, which the journal's high-water mark depends on.

    Past `room` bytes it keeps only a range of offsets, and the rest are read from Kafka again. A
    partition's new owner starts that way too.
    """

    room: int
    read: int
    unread: range = range(0)
    """The offsets that hold verdicts which were left in Kafka."""
    unread_at: float = 0
    """When the last of those was first read."""
    refused: set[int] = field(default_factory=set)
    waiting: deque[Verdict] = field(default_factory=deque)
    findings: deque[Finding] = field(default_factory=deque)
    """For the first of those waiting."""
    following: list[Verdict] = field(default_factory=list)
    """A few from after `unread`, so that under traffic its end can be reached."""
    following_bytes: int = 0

    @classmethod
    def resumed(cls, commit: Commit, room: int, now: float) -> Self:
        with suppress(msgspec.DecodeError):
            noted = msgspec.json.decode(commit.metadata, type=_Metadata)
            if commit.offset == noted.offset < noted.read:
                unread = range(noted.offset, noted.read)
                return cls(room, noted.read, unread, now, set(noted.refused))
        return cls(room, commit.offset)

    def __bool__(self) -> bool:
        return bool(self.waiting or self.unread)

    def commit(self) -> Commit:
        if not self:
            return Commit(self.read, "")
        offset = self.waiting[0].sent.offset if self.waiting else self.unread.start
        self.refused = {each for each in self.refused if each >= offset}
        metadata = _Metadata(offset, self.read, sorted(self.refused))
        return Commit(offset, msgspec.json.encode(metadata).decode())

    def add(self, verdict: Verdict) -> None:
        offset = verdict.sent.offset
        if offset in self.refused:
            return
        if self.unread and self.following_bytes < _FOLLOWING_BYTES:
            self.following.append(verdict)
            self.following_bytes += verdict.size
        elif self.unread or self.room <= 0:
            self.unread = range(self.unread.start if self.unread else offset, offset + 1)
            self.unread_at, self.following, self.following_bytes = verdict.seen, [], 0
        else:
            self._hold(verdict)

    def refill(self, verdicts: Iterable[Verdict], until: int) -> None:
        """Take the verdicts from the start of `unread` up to `until`, as far as there is room."""
        for verdict in verdicts:
            if self.room <= 0:
                until = verdict.sent.offset
                break
            verdict.seen = self.unread_at
            if verdict.sent.offset not in self.refused:
                self._hold(verdict)
        self.unread = range(until, self.unread.stop)
        if not self.unread:
            following, self.following, self.following_bytes = self.following, [], 0
            for verdict in following:
                self.add(verdict)

    def _hold(self, verdict: Verdict) -> None:
        self.waiting.append(verdict)
        self.room -= verdict.size

    def settle(
        self, most_letters: int
    ) -> tuple[list[tuple[Verdict, Match]], list[tuple[Verdict, RefusalError]]]:
        """The verdicts to learn now, and those whose dead letters go in the next commit.

        One that follows a refusal stays until that commit is made. Otherwise, after a crash, the
        refused one might find its tweet after all, and be dropped for lying below the mark.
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
