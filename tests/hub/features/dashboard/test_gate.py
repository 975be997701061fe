"""Nightdesk's own gate, on its own pages."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.kit.hub import NIGHTDESK
from tests.kit.needs import missing


@pytest.mark.timeout(400)
def test_the_dashboard_passes_the_gate(request, tmp_path):
    env = os.environ | {"PATH": f"{Path(NIGHTDESK).parent}{os.pathsep}{os.environ['PATH']}"}
    command = [NIGHTDESK, "verify", request.config.rootpath, "--out", tmp_path, "--json"]
    report = json.loads(subprocess.run(command, env=env, capture_output=True, check=False).stdout)
    problems = [check for check in report["checks"] if check["verdict"] != "passed"]
    if report["verdict"] == "blocked":
        missing(problems[0]["detail"])
    assert (report["verdict"], problems) == ("passed", [])
    assert len(report["screenshots"]) == 3
