"""The audit log: append-only, with each row's digest covering the row before."""

import hashlib
import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hub.core.clock import Clock
from hub.core.markup import storable
from hub.core.redaction import Redactor
from hub.store.files import write_private
from hub.store.models import AuditRow
from hub.store.transactions import after_commit, atomic

log = logging.getLogger(__name__)

_LONGEST_VALUE = 20_000


@dataclass(frozen=True, slots=True)
class ChainHead:
    """The end of the audit log's hash chain: a row's number and its digest."""

    number: int = 0
    digest: str = ""

    def next(self, event: str, entry: str) -> "ChainHead":
        number = self.number + 1
        return ChainHead(number, hashlib.sha256(f"{number}\n{self.digest}\n{event}\n{entry}".encode()).hexdigest())


class Audit:
    """Appends to the audit log. It copies the chain's end to a file, the anchor, so that removed rows show."""

    def __init__(self, head_file: Path, redactor: Redactor, clock: Clock) -> None:
        self._head_file = head_file
        self._redactor = redactor
        self._clock = clock
        self._anchor = read_head(head_file)

    @atomic
    async def record(self, event: str, **facts: object) -> None:
        """Appends an event with its facts, masked. It commits with the caller's transaction."""
        texts = {name: self._redactor.mask(storable(str(fact)))[:_LONGEST_VALUE] for name, fact in facts.items()}
        entry = json.dumps({"at": self._clock.now().isoformat(), **texts}, ensure_ascii=False)
        last = await AuditRow.all().order_by("-number").first()
        stored = ChainHead(last.number, last.digest) if last else ChainHead()
        # Going on from the anchor keeps a removed or rewritten end visible for good.
        previous = stored if stored.number > self._anchor.number else self._anchor
        head = previous.next(event, entry)
        await AuditRow.create(number=head.number, event=event, entry=entry, digest=head.digest)
        after_commit(lambda: self._move_anchor(head))

    def _move_anchor(self, head: ChainHead) -> None:
        self._anchor = head
        try:
            write_private(self._head_file, f"{head.number} {head.digest}\n")
        except OSError as error:
            log.warning("%s cannot be written: %s", self._head_file, error)


def read_head(path: Path) -> ChainHead:
    with suppress(OSError, ValueError):
        number, digest = path.read_text().split()
        return ChainHead(int(number), digest)
    return ChainHead()
