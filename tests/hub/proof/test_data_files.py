import shutil

import pytest

from hub.proof.comparison.data_files import DataFiles
from tests.hub.proof.kit import filled


def test_data_goes_back_to_what_the_set_up_left(tmp_path):
    tree = filled(tmp_path / "tree", {"app.db": "seeded", "data/todo.json": "[]", "gone.csv": "a", "app.py": "old"})
    data = DataFiles(tree)
    data.note()
    changed = {"app.db": "used", "app.db-wal": "used", "data/todo.json": "[1]", "data/new.json": "[]", "app.py": "new"}
    made = {"instance/made.sqlite": "x", "dist/manifest.json": "{}", "node_modules/x/package.json": "{}"}
    filled(tree, changed | made | {".tmp/made.db": "x"})
    (tree / "gone.csv").unlink()
    data.restore()
    left = {str(file.relative_to(tree)): file.read_text() for file in tree.rglob("*") if file.is_file()}
    assert left == {
        "app.db": "seeded",
        "data/todo.json": "[]",
        "gone.csv": "a",
        "app.py": "new",
        "dist/manifest.json": "{}",
        "node_modules/x/package.json": "{}",
    }


def test_no_file_outside_the_tree_is_changed(tmp_path):
    outside = filled(tmp_path / "outside", {"real.db": "before", "shared.db": "before"})
    tree = filled(tmp_path / "tree", {"app.py": ""})
    (tree / "linked.db").symlink_to(outside / "real.db")
    (tree / "data").symlink_to(outside)
    (tree / "shared.db").hardlink_to(outside / "shared.db")
    data = DataFiles(tree)
    data.note()
    filled(outside, {"real.db": "after", "shared.db": "after", "new.db": "after"})
    data.restore()
    assert [file.read_text() for file in outside.iterdir()] == ["after"] * 3


@pytest.mark.parametrize("swapped", ["", "data"])
@pytest.mark.parametrize("during_the_set_up", [True, False])
def test_a_folder_that_became_a_link_is_not_followed(tmp_path, swapped, during_the_set_up):
    outside = filled(tmp_path / "outside", {"hub.db": "before"})
    tree = filled(tmp_path / "tree", {"hub.db": "seeded", "data/hub.db": "seeded"})
    data = DataFiles(tree)
    if not during_the_set_up:
        data.note()
    shutil.rmtree(tree / swapped)
    (tree / swapped).symlink_to(outside)
    if during_the_set_up:
        data.note()
    filled(outside, {"hub.db": "after", "other.db": "after"})
    data.restore()
    assert [file.read_text() for file in outside.iterdir()] == ["after"] * 2
