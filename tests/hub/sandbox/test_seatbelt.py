from pathlib import Path

from hub.sandbox.seatbelt import arguments, profile
from hub.sandbox.view import SandboxView, Visibility


def test_deeper_rules_come_later_and_so_win():
    rules = (
        ("/Users", Visibility.HIDDEN),
        ("/Users/a/work", Visibility.WRITE),
        ("/Users/a/work/.git/hooks", Visibility.READ),
    )
    lines = profile(SandboxView(tuple((Path(path), access) for path, access in rules))).splitlines()
    expected = [
        "(deny file-write*)",
        '(deny file-read-data file-read-xattr file-write* (subpath "/Users"))',
        '(allow file-read-data file-read-xattr file-write* (subpath "/Users/a/work"))',
        '(deny file-write* (subpath "/Users/a/work/.git/hooks"))',
        '(deny file-write-unlink (literal "/Users/a/work/.git"))',
    ]
    assert [line for line in lines if line in expected] == expected


def test_a_path_cannot_add_a_rule():
    assert r'(subpath "/a\") (allow default) {}\\")' in profile(
        SandboxView(((Path('/a") (allow default) {}\\'), Visibility.READ),))
    )


def test_a_sign_in_file_is_linked_and_writable(tmp_path):
    source, target = tmp_path / "auth", tmp_path / "link"
    _, text = arguments(SandboxView((), mounts=((source, target),)), tmp_path)
    assert target.readlink() == source
    assert f'file-write* (subpath "{source}"))' in text
