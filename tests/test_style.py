"""Rules of style that ruff has no check for."""

import ast
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
FILES = [file for top in ("hub", "adapters") for file in (ROOT / top).rglob("*.py") if "migrations" not in file.parts]
CLASSES = [
    node
    for file in FILES
    for node in ast.parse(file.read_text()).body
    if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
]


def test_every_public_class_has_a_docstring():
    assert [node.name for node in CLASSES if not ast.get_docstring(node)] == []


def test_no_two_public_classes_share_a_name():
    assert [name for name, count in Counter(node.name for node in CLASSES).items() if count > 1] == []
