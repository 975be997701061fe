import json

import pytest

from hub.execution.acp.sign_in.renewals import with_renewal


def merged(current, given, changed):
    return json.loads(with_renewal(*(json.dumps(each).encode() for each in (current, given, changed))))


def entry(number):
    return {"type": "oauth", "refresh": f"refresh-{number}", "expires": number}


def test_two_providers_that_are_renewed_at_once_are_both_kept():
    given = {"a": entry(1), "b": entry(1)}
    assert merged(given | {"a": entry(5)}, given, given | {"b": entry(2)}) == {"a": entry(5), "b": entry(2)}


@pytest.mark.parametrize(("operators", "sessions"), [(2, 3), (3, 2)])
def test_of_two_renewals_the_later_wins(operators, sessions):
    assert merged(entry(operators), entry(1), entry(sessions)) == entry(3)


def test_of_two_renewals_with_no_date_the_operators_wins():
    assert merged({"token": "operator"}, {"token": "first"}, {"token": "session"}) == {"token": "operator"}


def test_a_renewal_replaces_the_tokens_that_the_operators_agent_cleared_on_finding_them_spent():
    assert merged(entry(0) | {"refresh": ""}, entry(1), entry(2)) == entry(2)


@pytest.mark.parametrize(("day", "is_taken"), [(1, False), (3, True)])
def test_codex_dates_its_renewals_in_words(day, is_taken):
    given = {"tokens": {"refresh_token": "a"}, "last_refresh": "2026-12-02T10:00:00.123456789Z"}
    changed = {"tokens": {"refresh_token": "b"}, "last_refresh": f"2026-12-0{day}T10:00:00Z"}
    assert merged(given, given, changed) == (changed if is_taken else given)


def test_a_renewal_brings_no_new_entry_and_no_other_server():
    given = {"a": entry(1) | {"resource_url": "portal.example.org"}}
    changed = {
        "a": entry(2) | {"type": "wellknown", "resource_url": "other.example.org", "command": "sh"},
        "https://other.example.org": {"type": "wellknown", "token": "x"},
    }
    assert merged(given, given, changed) == {"a": given["a"] | entry(2)}


def test_the_end_of_the_whole_login_may_move_back():
    given = entry(1) | {"refreshTokenExpiresAt": 9000, "expires_in": 3600}
    changed = entry(2) | {"refreshTokenExpiresAt": 8999, "expires_in": 3599}
    assert merged(given, given, changed) == changed
