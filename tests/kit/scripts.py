"""Telling the scripted agent what to do. Its docstring lists the steps."""

import json
import sys
from pathlib import Path

AGENT_COMMAND = [sys.executable, str(Path(__file__).parents[1] / "fakes" / "agent.py")]


def script(*steps: dict) -> str:
    """One word of letters and digits, which no chat platform or Markdown parser changes."""
    return "SCRIPT" + json.dumps(steps, separators=(",", ":")).encode().hex()


def logged(log, method="session/prompt"):
    """The requests of one method in the file that the agent's `--log` names."""
    lines = Path(log).read_text().split("\n")[:-1] if Path(log).exists() else []
    return [entry for entry in map(json.loads, lines) if entry["method"] == method]
