"""What the comparison looks at first, and what it leaves alone."""

import pytest

from hub.proof.comparison.controls import counterpart
from hub.proof.comparison.links import by_pattern, is_safe_to_follow, may_change_data, pattern_of
from hub.proof.comparison.observations import Control, PageLink
from hub.proof.comparison.touched import ChangeHints
from hub.proof.snapshot import Box
from tests.hub.proof.kit import filled

BOX = Box(0, 0, 80, 20)


def link(route, name="Link"):
    return PageLink(route, name, "li<ul a.", BOX)


def button(name, key="0.1", id=""):
    return Control(key, id, "click", name, "main button.", BOX)


@pytest.mark.parametrize(
    ("route", "pattern"),
    [
        ("/books/12", "/books/*"),
        ("/books/12/edit/", "/books/*/edit"),
        ("/books?page=2", "/books?page"),
        ("/#/a/7", "/a/*"),
    ],
)
def test_records_share_a_pattern(route, pattern):
    assert pattern_of(route) == pattern


@pytest.mark.parametrize(
    "route",
    [
        *("/todo/3/delete", "/delete-item/3", "/deleteItem/3", "/items/3/mark-done", "/send-reminder"),
        *("/cart/add/3", "/update?id=3", "/orders/3/refund", "/auth/logout", "/logoutUser"),
    ],
)
def test_a_link_whose_address_acts_is_not_followed(route):
    assert not is_safe_to_follow(link(route))


@pytest.mark.parametrize(
    "route", ["/blog/send-me-some-flowers", "/books/add", "/authors/3/update", "/markets", "/archive"]
)
def test_a_link_to_an_article_or_a_form_is_followed(route):
    assert is_safe_to_follow(link(route))


def test_names_tell_actions_too():
    assert not is_safe_to_follow(link("/bye", "Sign out"))
    assert not is_safe_to_follow(link("/x/3", "Remove it"))
    assert may_change_data("/api/sendMail", is_a_call=True)
    assert not may_change_data("/api/senders", is_a_call=True)


def test_what_the_change_touches_comes_first(tmp_path):
    filler = "\n" * 40
    old = f"<button>Print</button>{filler}<button onclick='save()'>Keep it</button>"
    base = filled(tmp_path / "base", {"pages/invoices.html": old})
    work = filled(tmp_path / "work", {"pages/invoices.html": old.replace("save", "store")})
    (work / "gone").symlink_to("/dev/zero")
    hints = ChangeHints.read(work, base, ["pages/invoices.html", "gone"])
    assert list(by_pattern([link("/about"), link("/invoices/7"), link("/invoices/8")], hints)) == [
        "/invoices/*",
        "/about",
    ]
    keep, print_, help_ = (hints.of_control(button(name)) for name in ("Keep it", "Print", "Help"))
    assert keep > print_ > help_ == 0


@pytest.mark.parametrize("line", ["<td>None</td>", "<p>Allergies: None</p>", "{{ note or 'None' }}", "Ada,None,3"])
def test_a_word_in_a_page_or_a_string_is_spelt_out(line):
    assert ChangeHints(added_lines=(line,)).spells_out("None")


@pytest.mark.parametrize("line", ["owner = None", "def show(note=None):", "Boat(name, None, 3)", "<p>{{ note }}</p>"])
def test_a_word_in_code_is_not(line):
    assert not ChangeHints(added_lines=(line,)).spells_out("None")


def test_a_renamed_or_moved_control_is_the_same_one():
    old = [button("Save", "0.1"), button("Print", "0.2")]
    new = [button("Print", "0.1"), button("Keep", "0.5")]
    assert [counterpart(each, new, old) for each in new] == [old[1], old[0]]
    added = [*old, button("Share", "0.3")]
    assert counterpart(added[2], added, old) is None
