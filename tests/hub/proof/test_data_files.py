from hub.proof.comparison.data_files import DataFiles
from tests.hub.proof.kit import filled


def test_data_goes_back_to_what_the_set_up_left(tmp_path):
    tree = filled(tmp_path / "tree", {"app.db": "seeded", "data/todo.json": "[]", "app.py": "old"})
    data = DataFiles(tree)
    changed = {"app.db": "used", "app.db-wal": "used", "data/todo.json": "[1]", "data/new.json": "[]", "app.py": "new"}
    made = {"instance/made.sqlite": "x", "dist/manifest.json": "{}", "node_modules/x/package.json": "{}"}
    filled(tree, changed | made)
    data.restore()
    left = {str(file.relative_to(tree)): file.read_text() for file in tree.rglob("*") if file.is_file()}
    assert left == {
        "app.db": "seeded",
        "data/todo.json": "[]",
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
    filled(outside, {"real.db": "after", "shared.db": "after", "new.db": "after"})
    data.restore()
    assert [file.read_text() for file in outside.iterdir()] == ["after"] * 3
