"""A long history in little time: a real hub stores a few conversations, and SQL copies them back through time."""

import random
import sqlite3
from contextlib import closing
from string import ascii_lowercase

from hub.features.memory.search.fulltext_sql import TABLE as TERMS
from hub.features.memory.search.service import SearchService
from tests.kit.hub import settled

TURNS_IN_A_THREAD = 10
PAGES = (
    "dashboard/changes",
    "dashboard/overview",
    "dashboard/sessions",
    "dashboard/sessions/{session}",
    "dashboard/campaigns",
    "dashboard/cost",
    "dashboard/banks",
    "memory/banks/shop/memories",
    "memory/passes?bank=shop",
    "jobs",
    "rules",
    "audit",
    "chats/web/main/messages",
)
"""What the dashboard's pages read."""

_WORDS, _COMMON_WORDS = 20_000, 1_000
_RARE = "zq"
"""How a rare word begins. Copies spell it in many ways, as a longer history has more of them."""
_SPELLINGS = 100
_KEYS = {
    "inbox": ("id",),
    "outbox": ("id",),
    "checkouts": (),
    "sessions": (),
    "turns": ("id",),
    "steps": ("id", "turn_id"),
    "approvals": ("turn_id",),
    "audit": ("number",),
    "memories": ("id",),
    "memory_shown": (),
    TERMS: ("rowid",),
}
"""The tables that grow with use, and the numbers in them that each copy needs anew."""
_NAMES = ("id", "session_id", "checkout_id", "session", "conversation", "address", "key", "ref")
_PROSE = ("text", "prompt", "answer", "terms")
_STRIDE = 10_000
_DAY = 86400


def _letters(number):
    return (_letters(number // 26) if number >= 26 else "") + ascii_lowercase[number % 26]


class Talk:
    """Invented words, as unevenly used as those of a language."""

    def __init__(self, seed):
        self._dice = random.Random(seed)

    def sentence(self, length):
        ranks = (int(_WORDS ** self._dice.random()) + 20 for _ in range(length))
        return " ".join(f"{'wo' if rank < _COMMON_WORDS else _RARE}{_letters(rank)}k" for rank in ranks)


def furnish(office, platform):
    """Nothing is removed for its age, and the daily budget is counted at each turn."""
    office.connect(platform)
    office.agent["shared"] = True
    office.settings["budget"] = {"messages_per_minute": 1_000_000, "daily_usd": 1_000_000}
    office.settings["retention"] = {"transcripts": "9999d", "messages": "9999d"}


async def converse(office, platform, talk, turns=TURNS_IN_A_THREAD, room=0):
    """One thread. Each turn reads two files and reports its cost."""
    root = None
    for _ in range(turns):
        answer, reading = talk.sentence(40), {"kind": "read", "title": "Read", "rawInput": {"path": "README.md"}}
        office.rules(("", [*[{"ask": reading, "then": []}] * 2, {"say": answer}, {"usage": {"cost": 0.01}}]))
        if root:
            await platform.follow_up(root, talk.sentence(15))
        else:
            root = await platform.mention(talk.sentence(15), room=room)
        await platform.wait_for(root, answer, 120)


async def seed(office, platform, threads):
    """In a room of their own, so that no later server is asked for threads that it never had."""
    talk = Talk("seed")
    async with office.running() as hub:
        for _ in range(threads):
            await converse(office, platform, talk, room=1)
        await settled()
        await hub.provided(SearchService).up_to_date()


def multiply(database, messages, messages_a_day):
    """Replaces what `seed` stored with that many messages, the last of them an hour old. Gives the tables' sizes."""
    with closing(sqlite3.connect(database)) as db:
        db.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-500000")
        db.create_function("letters", 1, _letters, deterministic=True)
        (seeded,) = db.execute("SELECT count(*) FROM inbox").fetchone()
        copies = messages // seeded
        db.execute("CREATE TEMP TABLE copies (n INTEGER PRIMARY KEY, ago)")
        ages = (f"-{3600 + (copies - n) * seeded * _DAY / messages_a_day} seconds" for n in range(1, copies + 1))
        db.executemany("INSERT INTO copies VALUES (?, ?)", enumerate(ages))
        for table, keys in _KEYS.items():
            kinds = {name: kind for _, name, kind, *_ in db.execute(f"PRAGMA table_info({table})")}
            kinds = dict.fromkeys(keys, "") | kinds
            names = ", ".join(f'"{name}"' for name in kinds)
            db.execute(f"CREATE TEMP TABLE seeded AS SELECT {names} FROM {table} WHERE rowid > 0")
            db.execute(f"DELETE FROM {table} WHERE rowid > 0")
            values = ", ".join(_copied(name, kind, name in keys) for name, kind in kinds.items())
            db.execute(f"INSERT INTO {table} ({names}) SELECT {values} FROM copies CROSS JOIN seeded")
            db.execute("DROP TABLE seeded")
        db.execute("DELETE FROM cursors")
        db.execute("UPDATE memory_bookmark SET turn = (SELECT max(id) FROM turns), unfinished = '[]'")
        db.execute(
            "UPDATE checkouts SET retired = 1 "
            "WHERE id IN (SELECT checkout_id FROM sessions WHERE active_at < datetime('now', '-6 days'))"
        )
        db.commit()
        return {table: db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in _KEYS}


def _copied(name, kind, is_key):
    column = f'"{name}"'
    if is_key:
        return f"{column} + n * {_STRIDE}"
    if name == "place":
        return f"place + (n * {_STRIDE} << 24)"
    if kind == "TIMESTAMP":
        return f"strftime('%Y-%m-%d %H:%M:%f', {column}, ago) || '000+00:00'"
    if name in _PROSE:
        return f"replace({column}, '{_RARE}', '{_RARE}' || rtrim(letters(n % {_SPELLINGS}), 'a'))"
    if name in _NAMES:
        # A fact's key is empty in an episode.
        return f"CASE {column} WHEN '' THEN '' ELSE {column} || 'x' || n END"
    return column
