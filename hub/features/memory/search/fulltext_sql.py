"""The full-text index's SQL for each database. Lists are passed as JSON, so that their length has no limit."""

from collections.abc import Callable
from dataclasses import dataclass

# The number changes with the way in which terms are made, and the index is then rebuilt.
TABLE = "memory_terms_1"


@dataclass(frozen=True)
class FullTextDialect:
    """The statements and the search syntax of one database. `FullText` has a method for most of them."""

    term: Callable[[str, bool], str]
    """Writes a term for a search expression, as a prefix if the flag is set. No term holds a quotation mark."""
    either: str
    both: str
    create: tuple[str, ...]
    drop: tuple[str, ...]
    holds: str
    put: str
    remove: str
    scrub: tuple[str, ...]
    missing: str
    frequencies: str
    """This statement takes pairs of a search expression and the prefixes that it stands for, if any."""
    best: str
    newest: str
    documents: str


_MOST_COUNTED = 4000
"""Counting stops here, so that its cost does not grow with the bank."""
_FROM_MATCHES = f"FROM {TABLE} WHERE {TABLE} MATCH json_extract(asked.value, '$[0]')"
# For a prefix, MATCH merges all matching rows before it returns the first, so the vocabulary is checked beforehand.
# A common term's count is estimated from how close together its newest matches are.
_FREQUENCIES = f"""SELECT CASE WHEN EXISTS (
    SELECT 1 FROM json_each(asked.value, '$[1]') AS beginning WHERE (
        SELECT 1 FROM temp.vocabulary WHERE term >= beginning.value AND term < beginning.value || char(1114111)
        LIMIT 1 OFFSET {_MOST_COUNTED}
    )
) THEN {_MOST_COUNTED} ELSE (
    SELECT CASE WHEN count(*) < {_MOST_COUNTED} THEN count(*) ELSE
        count(*) * (max(id) + 1 - (SELECT rowid {_FROM_MATCHES} ORDER BY rowid LIMIT 1)) / (max(id) + 1 - min(id))
    END FROM (SELECT rowid AS id {_FROM_MATCHES} ORDER BY rowid DESC LIMIT {_MOST_COUNTED})
) END FROM json_each(?) AS asked"""
_IN_JSON = "IN (SELECT value FROM json_each(?))"
SQLITE = FullTextDialect(
    term=lambda term, is_prefix: f'"{term}"*' if is_prefix else f'"{term}"',
    either=" OR ",
    both=" AND ",
    create=(
        f"CREATE VIRTUAL TABLE IF NOT EXISTS {TABLE} USING fts5(terms, tokenize=\"ascii tokenchars '.:+#@-'\")",
        f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.vocabulary USING fts5vocab(main, {TABLE}, instance)",
    ),
    # A damaged index cannot be opened, not even by DROP TABLE. So it is removed from the schema by hand.
    drop=(
        "PRAGMA writable_schema=ON",
        f"DELETE FROM sqlite_master WHERE name = '{TABLE}'",
        "PRAGMA writable_schema=RESET",
        *(f"DROP TABLE IF EXISTS {TABLE}_{part}" for part in ("data", "idx", "content", "docsize", "config")),
    ),
    holds=f"SELECT 1 FROM {TABLE} WHERE rowid = ?",
    put=f"REPLACE INTO {TABLE} (rowid, terms) VALUES (?, ?)",
    remove=f"DELETE FROM {TABLE} WHERE rowid {_IN_JSON}",
    scrub=("PRAGMA secure_delete=ON", f"INSERT INTO {TABLE} ({TABLE}) VALUES ('optimize')"),
    missing="SELECT id FROM memories WHERE id > ? AND superseded_at IS NULL AND NOT EXISTS "
    f"(SELECT 1 FROM {TABLE}_docsize AS held WHERE held.id = memories.id) ORDER BY id LIMIT ?",
    frequencies=_FREQUENCIES,
    best=f"SELECT rowid FROM {TABLE} WHERE {TABLE} MATCH ? ORDER BY rank, rowid DESC LIMIT ?",
    newest=f"SELECT rowid FROM {TABLE} WHERE {TABLE} MATCH ? ORDER BY rowid DESC LIMIT ?",
    documents="SELECT id, place, key || ' ' || text, substr(at, 1, 10), replace(terms, ' ' || bank_id || ':', ' ') "
    f"FROM memories CROSS JOIN {TABLE} ON {TABLE}.rowid = id "
    f"WHERE (id {_IN_JSON} OR place {_IN_JSON}) AND +bank_id {_IN_JSON}",
)


def _any(parameter: int) -> str:
    """Returns SQL that compares a value with each number in a parameter, which holds a JSON list."""
    return f"= ANY (translate(${parameter}, '[]', '{{}}')::bigint[])"


_WORDS = "string_to_array(trim(terms), ' ')"
# PostgreSQL's own ranking knows nothing of how rare a term is. This is BM25, with the constants that SQLite uses.
_BM25 = f"""SELECT id FROM (
    SELECT id, size, avg(size) OVER () AS usual, count(*) OVER (PARTITION BY asked) AS holders,
        greatest(1, cardinality(array_positions(words, btrim(asked, '''')))) AS times
    FROM unnest(string_to_array(btrim($1, '()'), ' | ')) AS asked, LATERAL (
        SELECT id, size, {_WORDS} AS words FROM {TABLE} WHERE lexemes @@ asked::tsquery OFFSET 0
    ) AS holding
) AS postings GROUP BY id ORDER BY sum(
    greatest(1e-6, ln(((SELECT max(id) FROM {TABLE}) - holders + 0.5)::float / (holders + 0.5)))
    * times * 2.2::float / (times + 1.2 * (0.25 + 0.75 * size::float / usual))
) DESC, id DESC LIMIT $2"""
POSTGRES = FullTextDialect(
    # Lexemes are stored and asked for as they are, so the server's parser and dictionaries play no part.
    term=lambda term, is_prefix: f"'{term}':*" if is_prefix else f"'{term}'",
    either=" | ",
    both=" & ",
    create=(
        f"CREATE TABLE IF NOT EXISTS {TABLE} (id bigint PRIMARY KEY, terms text NOT NULL, "
        f"size int GENERATED ALWAYS AS (cardinality({_WORDS})) STORED, "
        f"lexemes tsvector GENERATED ALWAYS AS (array_to_tsvector(array_remove({_WORDS}, ''))) STORED)",
        f"CREATE INDEX IF NOT EXISTS {TABLE}_lexemes ON {TABLE} USING gin (lexemes) WITH (gin_pending_list_limit = 64)",
    ),
    drop=(f"DROP TABLE IF EXISTS {TABLE}",),
    holds=f"SELECT 1 FROM {TABLE} WHERE id = $1",
    put=f"INSERT INTO {TABLE} (id, terms) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET terms = excluded.terms",
    remove=f"DELETE FROM {TABLE} WHERE id {_any(1)}",
    scrub=(),
    missing="SELECT id FROM memories WHERE id > $1 AND superseded_at IS NULL AND NOT EXISTS "
    f"(SELECT FROM {TABLE} AS held WHERE held.id = memories.id AND held.id > $1) ORDER BY id LIMIT $2",
    frequencies=f"SELECT (SELECT count(*) FROM {TABLE} WHERE lexemes @@ (asked ->> 0)::tsquery) "
    "FROM json_array_elements($1::text::json) AS asked",
    best=_BM25,
    # `id + 0` keeps the planner from walking all ids backwards in the hope of an early match.
    newest=f"SELECT id FROM {TABLE} WHERE lexemes @@ $1::text::tsquery ORDER BY id + 0 DESC LIMIT $2",
    documents="SELECT id, place, key || ' ' || text, to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD'), "
    f"replace(terms, ' ' || bank_id || ':', ' ') FROM memories JOIN {TABLE} USING (id) "
    f"WHERE (id {_any(1)} OR place {_any(2)}) AND bank_id + 0 {_any(3)}",
)
