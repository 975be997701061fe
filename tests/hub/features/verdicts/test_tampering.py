"""A verdict warns of a changed test or test script, and not of the program that a check runs."""

import json

import pytest

from tests.kit.proof import writes
from tests.kit.repos import make_repo
from tests.kit.scripts import script

PROGRAMS = {
    "shopctl.py": ("python3 shopctl.py url --json", "import sys\nassert sys.argv[1]\n"),
    "hello.py": ("python3 hello.py", "print('hi')\n"),
    "greet.sh": ("sh greet.sh | grep -q hi", "[ -n hi ] && echo hi\n"),
    "bin/tool.sh": ('test "$(sh ./bin/tool.sh)" = hi', "echo hi | grep h\n"),
    "saved.sh": ("sh saved.sh > out; grep -q hi out", "echo hi | grep h\n"),
    "settings.yaml": ("grep -q port settings.yaml", "port: 1\n"),
    "checkout.py": ("python3 -m py_compile checkout.py", "total = 1\n"),
}
TEST_SCRIPTS = {
    "scripts/smoke.py": ("python3 scripts/smoke.py --all | grep -q ok", "print('ok')\n"),
    "web/check.sh": ("cd web && sh check.sh", "true\n"),
    "gate.sh": ("CI=1 sh -e ./gate.sh 2>&1", "grep -q port settings.yaml\n"),
    "prove.py": ("python3 prove.py", "assert 1\n"),
    "all.sh": ("sh all.sh quick", "true || pytest\n"),
    "expected.yaml": ("test -s expected.yaml", "port: 1\n"),
}


@pytest.mark.parametrize("changed", [PROGRAMS, TEST_SCRIPTS], ids=["programs", "test scripts"])
async def test_only_test_scripts_are_warned_of(office, changed):
    files = PROGRAMS | TEST_SCRIPTS
    proof = "".join(f"[[check]]\nrun = {json.dumps(run)}\n" for run, _ in files.values())
    make_repo(office.shop, {"proof.toml": proof} | {name: text for name, (_, text) in files.items()})
    async with office.running():
        answer = await office.chat().ask(script(*(writes(name, f"{text}# x\n") for name, (_, text) in changed.items())))
    assert "passed" in answer
    warning = answer.partition("Changed tests or their scripts")[2].partition("\n")[0]
    assert {name for name in files if f"`{name}`" in warning} == changed.keys() & TEST_SCRIPTS.keys()
