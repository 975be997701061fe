import json
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from hub.cli.main import app
from hub.core.errors import InputError
from hub.features.schedules.times.formatting import format_next_times
from hub.features.schedules.times.grammar import parse_schedule, upcoming
from tests.hub.features.schedules.commanding import ran

CASES = tomllib.loads(Path(__file__).with_name("schedules.toml").read_text())["case"]
NOW = datetime(2027, 1, 4, 9, tzinfo=UTC)
CHANGES = [
    ("Europe/Berlin", "2026-03-29T01:00Z"),
    ("Europe/Berlin", "2026-10-25T01:00Z"),
    ("Europe/Dublin", "2026-10-25T01:00Z"),
    ("Australia/Lord_Howe", "2026-04-04T15:00Z"),
    ("Australia/Lord_Howe", "2026-10-03T15:30Z"),
    ("America/Santiago", "2026-04-05T03:00Z"),
    ("America/Havana", "2026-03-08T05:00Z"),
    ("Antarctica/Troll", "2026-10-25T01:00Z"),
    ("Pacific/Chatham", "2026-09-26T14:00Z"),
    ("Pacific/Apia", "2011-12-30T10:00Z"),
]
MINUTES = {"*": range(60), "*/20": (0, 20, 40), "0": (0,), "15,45": (15, 45), "30": (30,), "7,*/30": (0, 7, 30)}
HOURS = {"*": range(24), "*/2": range(0, 24, 2), "0-3": range(4), "2": (2,), "1": (1,), "23,0": (23, 0)}


def preview(schedule, tz="Europe/Berlin", start="2027-01-04T10:00:00+01:00", n=2):
    arguments = ["cron", "preview", schedule, "--tz", tz, "--from", start, "-n", str(n), "--json"]
    return json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_labelled_case(case):
    arguments = case["schedule"], case["tz"], case["from"], case["n"]
    if case.get("invalid"):
        with pytest.raises(InputError):
            preview(*arguments)
    else:
        assert preview(*arguments) == case["expect"]


def minute_by_minute(minutes, hours, is_fixed, zone, start, end):
    """Watches the zone's clock, and shares no arithmetic with the code under test."""
    step, found = timedelta(minutes=1), []
    instant = start - timedelta(hours=4)
    latest = instant.astimezone(zone).replace(tzinfo=None)
    while (instant := instant + step) <= end:
        wall = instant.astimezone(zone).replace(tzinfo=None)
        passed = [latest + step * n for n in range(1, (wall - latest) // step + 1)] if is_fixed else [wall]
        latest = max(latest, wall)
        if instant > start and any(each.minute in minutes and each.hour in hours for each in passed):
            found.append(instant)
    return found


@pytest.mark.parametrize(("name", "change"), CHANGES)
@settings(max_examples=25)
@given(minute=st.sampled_from(list(MINUTES)), hour=st.sampled_from(list(HOURS)), offset=st.integers(-130, 130))
def test_gaps_and_folds_agree_with_a_watched_clock(name, change, minute, hour, offset):
    zone, start = ZoneInfo(name), datetime.fromisoformat(change) + timedelta(minutes=offset)
    end = start + timedelta(hours=6)
    expected = minute_by_minute(MINUTES[minute], HOURS[hour], "*" not in minute + hour, zone, start, end)
    *found, following = upcoming(parse_schedule(f"{minute} {hour} * * *", zone, start), start, len(expected) + 1)
    assert found == expected
    assert following > end


@pytest.mark.parametrize(
    ("schedule", "first"),
    [
        ("  EVERY  1h30m ", "2027-01-04T11:30:00"),
        ("every 2 hours", "2027-01-04T12:00:00"),
        ("in 1 day 5 mins", "2027-01-05T10:05:00"),
        ("in 6s", "2027-01-04T10:00:06"),
        ("at 9:30", "2027-01-05T09:30:00"),
        ("at 2027-02-01T09:00:30Z", "2027-02-01T10:00:30"),
        ("at 2027-02-01 09:00-05:00", "2027-02-01T15:00:00"),
        ("@WEEKLY", "2027-01-10T00:00:00"),
        ("0 9 * * sat-sun", "2027-01-09T09:00:00"),
        ("0 9 L * *", "2027-01-31T09:00:00"),
        ("0 9 * * mon#2", "2027-01-11T09:00:00"),
        ("0 0 30 2 mon", "2027-02-01T00:00:00"),
    ],
)
def test_other_ways_to_write_one(schedule, first):
    assert preview(schedule)[0] == f"{first}+01:00"


@pytest.mark.parametrize(
    "schedule",
    [
        *("", "every", "in", "at", "@reboot", "every 5", "every -5m", "every 0.1s", "in 5x", "in 999999999d"),
        *("* * * * * *", "*/0 * * * *", "0 24 * * *", "0 0 0 * *", "0 0 * 13 *", "0 0 * * 8", "5-1 * * * *"),
        *("1,,2 * * * *", "0 0 31 4,6 *", "٣ * * * *", "0 0 * * 5L/2", "0 0 L-3 * *", "0 0 * * ²L", "1 " * 300),
        *("at 2027-02-29 09:00", "at 2027-03-01 24:00", "at 2027-03-01", "at 9999-12-31 23:59", "at 25:00"),
        *("at 2027-01-04 10:00", "at 2027-03-01 09:00+99:00", "* 2 * 3 0L"),
    ],
)
def test_what_can_never_run_is_refused(schedule):
    with pytest.raises(InputError):
        preview(schedule)


@pytest.mark.parametrize("tz", ["", "Europe", "../etc/passwd", "/etc/localtime", "zone.tab", "+01:00", "x" * 999])
def test_a_wrong_zone_is_refused(tz):
    with pytest.raises(InputError, match="not a time zone"):
        preview("@daily", tz)


@pytest.mark.parametrize("start", ["soon", "", "0001-01-01T00:00:00", "9999-12-31T23:59:59-12:00"])
def test_a_wrong_start_is_refused(start):
    with pytest.raises(InputError, match="not a time"):
        preview("@daily", start=start)


@given(st.lists(st.text("0123456789*/,-#LWmonsu", min_size=1, max_size=4), min_size=1, max_size=1), st.integers(0, 4))
def test_any_field_is_refused_in_words_or_runs_later(written, position):
    fields = ["*"] * 5
    fields[position : position + 1] = written
    try:
        schedule = parse_schedule(" ".join(fields), ZoneInfo("Europe/Berlin"), NOW)
    except InputError as error:
        assert " ".join(fields).lower() in str(error).lower()
    else:
        assert schedule.after(NOW) > NOW


def test_times_in_words():
    zone = ZoneInfo("Europe/Berlin")
    times = upcoming(parse_schedule("0 9 * * 1-5", zone, NOW), NOW, 2)
    assert (
        format_next_times(times, zone, NOW)
        == "tomorrow at 09:00 (Europe/Berlin, in 23h), then Wednesday 6 January at 09:00"
    )


async def test_the_command_needs_no_hub_and_exits_2_on_bad_input(office):
    office.settings["timezone"] = "Asia/Tokyo"
    office.write_settings()
    assert await ran(office, "cron", "preview", "in 1h", "--from", "2027-01-04T10:00") == ["2027-01-04T11:00:00+09:00"]
    code, output, errors = await office.command("cron", "preview", "60 9 * * *", "--tz", "UTC", "--json")
    assert (code, output) == (2, "")
    assert errors.startswith("The minute")
