import json

import pytest

from hub.core.errors import InputError
from hub.features.memory.search.lines import read_lines


def read(folder, **keys):
    (file := folder / "export.jsonl").write_text(json.dumps({"id": 1, "text": "a"} | keys))
    return read_lines(file)


def test_what_an_export_leaves_blank_is_left_out(tmp_path):
    assert read(tmp_path, at="", importance=None, tags=None, speaker=None) == [{"id": "1", "text": "a"}]


def test_seconds_since_1970_are_a_time(tmp_path):
    assert read(tmp_path, at=1_800_000_000)[0]["at"] == "2027-01-15T08:00:00Z"


@pytest.mark.parametrize("at", ["20270102", 20270102, 2027, "01/02/2027", "2 Jan 2027"])
def test_a_date_that_could_be_misread_is_refused(tmp_path, at):
    with pytest.raises(InputError, match=r"line 1: at: .*a day such as 2027-03-01"):
        read(tmp_path, at=at)


@pytest.mark.parametrize("at", [46085.375, "46085.375", 202603040900, "20260304090000", 2026030409, 2603040900, 7, -1])
def test_a_number_that_is_no_likely_count_of_seconds_is_refused(tmp_path, at):
    with pytest.raises(InputError, match=r"line 1: at: .*a day such as 2027-03-01"):
        read(tmp_path, at=at)


@pytest.mark.parametrize("at", [1_800_000_000_000, "1800000000.000000", 1.8e9])
def test_milliseconds_and_slacks_timestamps_are_times(tmp_path, at):
    assert read(tmp_path, at=at)[0]["at"] == "2027-01-15T08:00:00Z"


@pytest.mark.parametrize("key", ["At", "speaker ", "CONVERSATION"])
def test_a_known_key_in_another_spelling_is_refused(tmp_path, key):
    with pytest.raises(InputError, match=f"line 1: .*`{key.strip().lower()}`"):
        read(tmp_path, **{key: "2027-03-01"})
