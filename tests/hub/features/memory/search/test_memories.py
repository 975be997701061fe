from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hub.features.memory.search.fulltext import FullText
from hub.features.memory.search.fulltext_sql import TABLE
from hub.features.memory.search.memories import Episode
from hub.features.memory.search.models import MemoryKind
from hub.features.memory.search.query import Query
from hub.features.memory.search.service import SearchService
from hub.store.transactions import atomic
from tests.hub.features.memory.search.kit import filled, found
from tests.kit.hub import TOKEN


async def test_a_facts_old_value_is_kept_and_can_be_restored(office):
    async with office.running() as hub:
        bank, memories = await filled(hub, "lunch"), hub.provided(SearchService).memories
        old = await memories.set_fact(bank, "Staging  port", "80", source="slack:C1")
        new = await memories.set_fact(bank, "staging port", "81")
        assert (await memories.set_fact(bank, "staging port", "81")).id == new.id
        assert await found(hub, bank, "port") == ["staging port: 81"]
        assert [each.text for each in await memories.listed([bank], MemoryKind.FACT, superseded=True)] == ["80"]
        await memories.restore(old.id)
        assert [(hit.text, hit.source) for hit in await memories.search([bank], "port")] == [
            ("staging port: 80", "slack:C1")
        ]


async def test_an_edit_and_a_repeated_ref_replace_the_words(office):
    async with office.running() as hub:
        bank, memories = await filled(hub, Episode("apples", ref="a")), hub.provided(SearchService).memories
        row = await memories.add(bank, Episode("pears", ref="a"))
        assert await found(hub, bank, "apples pears") == ["pears"]
        await memories.edit(row.id, "plums")
        assert (await found(hub, bank, "pears"), await found(hub, bank, "plums")) == ([], ["plums"])


@pytest.mark.sqlite
async def test_what_is_forgotten_is_not_in_the_databases_file(office):
    async with office.running() as hub:
        bank, memories = await filled(hub, "lunch"), hub.provided(SearchService).memories
        await memories.set_fact(bank, "door", "quokka")
        assert await memories.forget([(await memories.set_fact(bank, "door", "wombat")).id]) == 1
        assert await found(hub, bank, "door lunch") == ["lunch"]
    stored = b"".join(file.read_bytes() for file in office.home.root.glob("nightdesk.db*"))
    assert b"lunch" in stored and b"quokka" not in stored and b"wombat" not in stored


async def test_a_write_is_undone_with_its_callers_transaction(office):
    async with office.running() as hub:
        bank = await filled(hub)

        @atomic
        async def fail():
            await hub.provided(SearchService).memories.add(bank, Episode("never said"))
            raise LookupError

        with pytest.raises(LookupError):
            await fail()
        assert await found(hub, bank, "never said") == []


async def test_secrets_and_unstorable_characters_are_not_kept(office):
    async with office.running() as hub:
        (text,) = await found(hub, await filled(hub, f"key\0{TOKEN} \ud83d"), "key")
        assert text == "key[redacted] \ufffd"


async def test_a_secret_that_a_nul_splits_is_masked(office):
    async with office.running() as hub:
        bank = await filled(hub, f"key {TOKEN[:5]}\0{TOKEN[5:]}")
        assert await found(hub, bank, "key") == ["key [redacted]"]


async def test_importance_lifts_and_a_tag_fades(office):
    old = datetime.now(UTC) - timedelta(60)
    async with office.running() as hub:
        bank = await filled(
            hub,
            Episode("build one", at=old, importance=0.9),
            Episode("build two", at=old),
            Episode("build six", at=old, importance=0.9, tags=("status",)),
        )
        assert await found(hub, bank, "build") == ["build one", "build two", "build six"]


async def test_an_answer_is_found_by_its_question_and_is_marked_as_no_match(office):
    async with office.running() as hub:
        bank = await filled(hub, Episode("Which queue do we use?", "Bo", "one"), Episode("Lunch?", "Bo", "two"))
        await filled(hub, Episode("Kafka, since May.", "Ana", "one"))
        hits = await hub.provided(SearchService).memories.search([bank], "queue")
        assert {hit.text: hit.is_match for hit in hits} == {"Which queue do we use?": True, "Kafka, since May.": False}


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("What did Bo deploy?", "the cart"),
        ("What was deployed on 3 March 2024?", "the cart"),
        ("what happened on 2024-05-20", "the blog"),
        ("deployed in January", "the shop"),
        ("What did Ana deploy in May, 2024?", "the blog"),
    ],
)
async def test_speakers_and_dates_in_a_query_count(office, query, first):
    said = [("the shop", "Ana", 1, 9), ("the cart", "Bo", 3, 3), ("the blog", "Ana", 5, 20), ("the map", "Cy", 9, 1)]
    lines = [Episode(f"I deployed {what}", who, at=datetime(2024, *day, tzinfo=UTC)) for what, who, *day in said]
    async with office.running() as hub:
        assert (await found(hub, await filled(hub, *lines), query))[0] == f"I deployed {first}"


async def test_common_words_still_find_their_line_in_a_large_bank(office, monkeypatch):
    monkeypatch.setattr("hub.features.memory.search.search._MOST_POSTINGS", 50)
    async with office.running() as hub:
        bank = await filled(hub, "red apple", *["red pear", "green apple"] * 120)
        assert (await found(hub, bank, "red apple"))[0] == "red apple"
        assert len(await found(hub, bank, "green")) == 10


async def test_a_lost_full_text_index_is_rebuilt(office):
    async with office.running() as hub:
        bank = await filled(hub, *(f"line {number}" for number in range(150)))
    office.sql(f"DROP TABLE {TABLE}")
    async with office.running() as hub:
        await hub.provided(SearchService).repaired()
        assert await found(hub, bank, "149") == ["line 149"]


@given(st.text() | st.text("ab1vV_-.:#*+\"'/ é猫の\u0301\u0640\ud800年月"))
def test_no_query_gives_a_term_that_could_be_an_operator(text):
    for term in Query.parse(text, datetime.now(UTC).date()).terms:
        assert term.rstrip("*") and not {*' "*'} & {*term.removesuffix("*")}


@pytest.mark.sqlite
async def test_thousands_of_holders_are_estimated_and_fewer_are_counted(office):
    async with office.running():
        index = FullText()
        await index.put(7, {number: ["oak" if number % 2 else "elm", f"ash{number}"] for number in range(1, 12_001)})
        found = await index.frequencies([7, 8], ["oak", "oa*", "ash1199*", "ash5", "yew", "ye*"])
    assert found == {"oak": pytest.approx(6000, abs=5), "oa*": 4000, "ash1199*": 11, "ash5": 1, "yew": 0, "ye*": 0}
