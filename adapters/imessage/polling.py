"""Reads the Mac's messages by row number, which only grows. A message's date is its sender's, and may be old."""

from collections import deque
from collections.abc import AsyncIterator

from adapters.imessage.client import BlueBubblesClient
from adapters.imessage.inbound import IMessageReader
from adapters.toolkit.rest import Json
from hub.api import ChannelError, ChannelHost, retry

SETTLE_SECONDS = 30
"""Messages links a row to its chat and its files after writing it, so the cursor trails by this much."""
WINDOW = 200
_CLOCK_SKEW_SECONDS = 300
_TRIES = 4
_ROW = "row"
_BEGAN = "began"


class BlueBubblesPoller:
    """Polls for new messages and stores them, for as long as one connection lasts."""

    def __init__(self, client: BlueBubblesClient, host: ChannelHost, reader: IMessageReader, interval: float) -> None:
        self._client = client
        self._host = host
        self._reader = reader
        self._interval = interval
        self._cursor = 0
        self._began = 0
        """When the hub first connected, in milliseconds. Older messages are ignored."""
        self._stored: set[int] = set()
        """The ids of the rows after the cursor that are already stored."""
        self._settling: deque[tuple[float, int]] = deque()
        """Holds the time at which each row was first seen as the highest, and its id."""

    async def run(self) -> None:
        await self._load_cursors()
        self._host.connected()
        while True:
            # A short failure is waited out, because ending the run would also cut the sends under way.
            await retry(
                self._poll,
                self._host.clock.sleep,
                on=ChannelError,
                tries=_TRIES,
                pause=lambda _: self._interval,
                count_rate_limits=False,
            )
            await self._host.clock.sleep(self._interval)

    async def _load_cursors(self) -> None:
        """Loads the cursors, or starts them at the present.

        Older messages are ignored even if iCloud brings them later.
        """
        newest = max(map(_row_id, await self._client.messages(sort="DESC", limit=WINDOW)), default=0)
        saved = await self._host.cursors()
        # A cursor past the newest row comes from another database.
        self._cursor = min(int(saved.get(_ROW, newest)), newest)
        self._began = int(saved.get(_BEGAN) or (self._host.clock.now().timestamp() - _CLOCK_SKEW_SECONDS) * 1000)
        await self._host.save_cursor(_BEGAN, str(self._began))
        await self._host.save_cursor(_ROW, str(self._cursor))

    async def _poll(self) -> None:
        """Stores the new rows, and moves the cursor past those that were seen at least `SETTLE_SECONDS` ago."""
        now = self._host.clock.monotonic()
        highest = self._settling[-1][1] if self._settling else self._cursor
        async for row in self._rows():
            row_id = _row_id(row)
            is_new = row_id not in self._stored and (row.get("dateCreated") or self._began) >= self._began
            message = await self._reader.read(row) if is_new else None
            if message:
                await self._host.receive(message)
                self._stored.add(row_id)
            if row_id > highest:
                highest = row_id
                self._settling.append((self._host.clock.monotonic(), row_id))
        settled = self._cursor
        while self._settling and self._settling[0][0] <= now - SETTLE_SECONDS:
            _, settled = self._settling.popleft()
        if settled > self._cursor:
            await self._host.save_cursor(_ROW, str(settled))
            self._cursor = settled
            self._stored = {row_id for row_id in self._stored if row_id > settled}

    async def _rows(self) -> AsyncIterator[Json]:
        """Yields the rows after the cursor.

        A backlog is read in short ranges, as the server truncates a long list by date.
        """
        rows = await self._between(self._cursor)
        if len(rows) <= WINDOW:
            for row in rows:
                yield row
            return
        for start in range(self._cursor, _row_id(rows[-1]), WINDOW):
            for row in await self._between(start, start + WINDOW):
                yield row

    async def _between(self, after: int, through: int | None = None) -> list[Json]:
        where = [{"statement": "message.ROWID > :startRowId", "args": {"startRowId": after}}]
        if through:
            where.append({"statement": "message.ROWID <= :endRowId", "args": {"endRowId": through}})
        return sorted(await self._client.messages(where=where, convertAttachments=True), key=_row_id)


def _row_id(row: Json) -> int:
    return int(row["originalROWID"])
