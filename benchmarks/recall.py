"""Evidence recall on LoCoMo through the product's own import and search, beside plain BM25."""

import asyncio
import json
import os
import re
import sqlite3
import statistics
import sys
import tempfile
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hub.features.memory.search.english import STOP_WORDS
from hub.features.memory.search.lines import batches
from hub.features.memory.search.standalone import standalone
from hub.settings.home import Home

HOW_TO_GET_IT = """Skipped: the LoCoMo data is not part of Nightdesk, as its licence is CC BY-NC 4.0.
Put data/locomo10.json from https://github.com/snap-research/LoCoMo into a folder,
and give that folder as the argument or in LOCOMO_DIR."""
TUNED_ON = ("conv-26", "conv-41", "conv-42")
ADVERSARIAL = 5
"""The category of questions that have no answer."""


def read_prepared(folder):
    """Turns as `memory import` takes them, with ids BANK/…, and questions as {bank, question, evidence}."""
    turns, questions = (
        [json.loads(line) for line in (folder / name).read_text("utf-8").split("\n") if line]
        for name in ("turns.jsonl", "questions.jsonl")
    )
    return turns, questions


def read_original(folder):
    turns, questions = [], []
    for sample in json.loads((folder / "locomo10.json").read_text("utf-8")):
        bank, talk = sample["sample_id"], sample["conversation"]
        for session in filter(re.compile(r"session_\d+").fullmatch, talk):
            began = datetime.strptime(talk[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            for number, turn in enumerate(talk[session]):
                image = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                line = {"id": f"{bank}/{turn['dia_id']}", "conversation": session, "speaker": turn["speaker"]}
                turns.append(line | {"text": turn["text"] + image, "at": str(began + timedelta(seconds=number))})
        known = {turn["id"] for turn in turns}
        for each in sample["qa"]:
            evidence = known & {f"{bank}/{found}" for found in re.findall(r"D\d+:\d+", " ".join(each["evidence"]))}
            if evidence and each["category"] != ADVERSARIAL:
                questions.append({"bank": bank, "question": each["question"], "evidence": evidence})
    return turns, questions


def by_bm25(banks, questions):
    """SQLite's, with the Porter stemmer and no stop words in the query."""
    indexes = {bank: sqlite3.connect(":memory:") for bank in banks}
    for bank, index in indexes.items():
        index.execute("CREATE VIRTUAL TABLE turns USING fts5(id UNINDEXED, text, tokenize=porter)")
        index.executemany("INSERT INTO turns VALUES (:id, :speaker || ': ' || :text)", banks[bank])
    found = []
    for each in questions:
        words = " OR ".join(f'"{word}"' for word in {*re.findall(r"\w+", each["question"].lower())} - STOP_WORDS)
        rows = indexes[each["bank"]].execute("SELECT id FROM turns(?) ORDER BY rank LIMIT 10", [words or '""'])
        found.append([row[0] for row in rows])
    return found


async def by_nightdesk(banks, questions, embeddings):
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        home.config.write_text(f'[memory]\nembeddings = "{embeddings}"\n')
        async with standalone(home) as call:
            for bank, turns in banks.items():
                for batch in batches(turns):
                    await call("import", {"bank": bank, "lines": batch})
            while not (state := await call("index", {"seconds": 60}))["done"]:
                pass
            if embeddings == "auto" and state["keywords_alone"]:
                sys.exit(state["keywords_alone"])
            answers = [await call("search", {"bank": each["bank"], "query": each["question"]}) for each in questions]
    return [[hit["id"] for hit in answer["results"]] for answer in answers]


def report(method, questions, found):
    def recall(k, banks=None):
        shares = [
            len({*each["evidence"]} & {*ids[:k]}) / len({*each["evidence"]})
            for each, ids in zip(questions, found, strict=True)
            if banks is None or each["bank"] in banks
        ]
        return f"{statistics.mean(shares):.3f}" if shares else "-"

    unseen = {each["bank"] for each in questions} - {*TUNED_ON}
    print(f"{method:<26}{recall(5):>8}{recall(10):>8}{recall(10, TUNED_ON):>16}{recall(10, unseen):>16}", flush=True)


def main(folder):
    turns, questions = (read_prepared if (folder / "turns.jsonl").exists() else read_original)(folder)
    banks = defaultdict(list)
    for turn in turns:
        banks[turn["id"].partition("/")[0]].append(turn)
    print(f"{len(questions)} questions on {len(turns)} turns in {len(banks)} conversations")
    print(f"{'Recall':<26}{'@5':>8}{'@10':>8}{'@10, tuned on':>16}{'@10, held out':>16}")
    report("BM25", questions, by_bm25(banks, questions))
    for method, embeddings in (("Nightdesk, keywords alone", "off"), ("Nightdesk", "auto")):
        report(method, questions, asyncio.run(by_nightdesk(banks, questions, embeddings)))


if __name__ == "__main__":
    given = Path(sys.argv[1] if sys.argv[1:] else os.environ.get("LOCOMO_DIR", "."))
    if any((given / name).exists() for name in ("turns.jsonl", "locomo10.json")):
        main(given)
    else:
        print(HOW_TO_GET_IT)
