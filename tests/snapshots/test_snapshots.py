"""What a change to the code's structure could alter in silence. `UPDATE_SNAPSHOTS=1 pytest` rewrites the files."""

import os
import re
from pathlib import Path

import pytest

from tests.kit.repos import make_repo
from tests.kit.scripts import script
from tests.snapshots.wiring import prompt_sources, route_rights, turn_wrappers

pytestmark = pytest.mark.sqlite


def assert_unchanged(name, lines):
    file = Path(__file__).with_name(name)
    text = "".join(f"{line}\n" for line in lines)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        file.write_text(text)
    assert text == file.read_text()


async def test_the_routes_and_who_may_call_them(office):
    async with office.running() as hub:
        assert_unchanged("routes.txt", sorted(route_rights(hub)))


async def test_the_order_of_what_wraps_a_turn_and_builds_its_prompt(office):
    async with office.running() as hub:
        assert_unchanged("turn_order.txt", ["# wrappers", *turn_wrappers(hub), "# prompt", *prompt_sources(hub)])


async def test_a_full_prompt(office):
    make_repo(office.shop, {"proof.toml": '[[check]]\nrun = "true"\n'})
    chat = office.chat()
    async with office.running():
        await chat.ask("!remember the staging database is called zinc")
        await chat.ask("!lesson run the type checker first")
        skill = {"name": "release", "description": "Cut a release", "body": "Tag, then upload."}
        await office.api("PUT", "memory/banks/shop/skills/release", skill)
        await chat.ask(script({"mcp": "ledger", "arguments": {"kind": "goal", "text": "Ship the cart"}}))
        office.add_agent("other")
    async with office.running():
        await chat.ask("!agent other")
        await chat.ask("which staging database do we use?")
    prompt = re.sub(r"SCRIPT\w+|(?<=nightdesk/)\w+|\d{4}-\d\d-\d\d|\d\d:\d\d|\b[0-9a-f]{6,}\b", "…", office.prompts[-1])
    assert_unchanged("prompt.txt", prompt.splitlines())


async def test_the_schema(office):
    async with office.running():
        tables = [name for (name,) in office.sql("SELECT name FROM sqlite_master WHERE type = 'table'")]
        lines = []
        for table in tables:
            for _, column, kind, not_null, _, key in office.sql(f'PRAGMA table_info("{table}")'):
                lines.append(f"{table} column {column} {kind} not_null={not_null} key={key}")
            for _, index, unique, *_ in office.sql(f'PRAGMA index_list("{table}")'):
                columns = ",".join(name for _, _, name in office.sql(f'PRAGMA index_info("{index}")'))
                lines.append(f"{table} index {columns} unique={unique}")
            for _, _, parent, column, _, _, on_delete, _ in office.sql(f'PRAGMA foreign_key_list("{table}")'):
                lines.append(f"{table} reference {column} {parent} {on_delete}")
    assert_unchanged("schema.txt", sorted(lines))
