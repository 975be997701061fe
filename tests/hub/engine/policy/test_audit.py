import asyncio
import json

import pytest

from hub.core.clock import Clock
from hub.core.redaction import Redactor
from hub.engine.policy.audit import Audit
from hub.engine.policy.audit_reading import entries, verify


async def record(office, count):
    office.write_settings()
    async with office.store():
        audit = Audit(office.home.audit_head, Redactor(["quince-jam"]), Clock())
        await asyncio.gather(*(audit.record("decision", call=f"make {n} quince-jam\0") for n in range(count)))


@pytest.mark.parametrize(
    ("statement", "sound", "damage"),
    [
        ("UPDATE audit SET entry = replace(entry, 'make', 'echo') WHERE number = 2", 1, "Row 2 was altered"),
        ("UPDATE audit SET event = 'approval' WHERE number = 5", 4, "Row 5 was altered"),
        ("DELETE FROM audit WHERE number = 1", 0, "Row 1 was removed"),
        ("DELETE FROM audit WHERE number = 3", 2, "Row 3 was removed"),
        ("DELETE FROM audit WHERE number > 3", 3, "Row 4 was removed"),
        ("DELETE FROM audit", 0, "Row 1 was removed"),
    ],
)
async def test_damage_is_found_and_stays_visible_as_the_log_goes_on(office, statement, sound, damage):
    await record(office, 5)
    assert await verify(office.home) == (5, None)
    office.sql(statement)
    for _ in range(2):
        rows, fault = await verify(office.home)
        assert (rows, fault[: len(damage)]) == (sound, damage)
        await record(office, 1)


async def test_a_missing_head_is_damage(office):
    await record(office, 3)
    office.home.audit_head.unlink()
    assert "audit.head is missing" in (await verify(office.home))[1]


async def test_the_command_prints_and_verifies_with_no_hub(office):
    assert (await office.command("security", "audit"))[0] == 2
    await record(office, 3)
    assert [entry["call"] for entry in await entries(office.home, 1)] == ["make 2 [redacted]"]
    office.sql("""UPDATE audit SET entry = '{"at": 7}' WHERE number = 2""")
    code, output, _ = await office.command("security", "audit")
    assert (code, len(output.splitlines())) == (0, 3)
    code, output, _ = await office.command("security", "audit", "--verify", "--json")
    assert (code, json.loads(output)) == (1, {"intact": False, "rows": 1, "damage": "Row 2 was altered."})
