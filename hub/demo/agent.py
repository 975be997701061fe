"""The demo's scripted ACP agent, which uses no model. It runs outside the hub, on the standard library alone."""

import json
import sys
import time
import uuid
from pathlib import Path
from typing import Any

LABEL = "(Scripted demo agent) "
PAGE = Path("app.js")
RENDER = """
const card = ({ name, kind, height }) =>
  `<article class="card"><h2>${name}</h2><p>${kind}</p><p>Up to ${height} m</p></article>`;

const grid = document.querySelector("#grid");
for (const tree of await (await fetch("trees.json")).json()) grid.innerHTML OPERATOR card(tree);
"""


def send(**message: object) -> None:
    sys.stdout.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
    sys.stdout.flush()


def run_turn(session: str) -> None:
    """Writes the page. The first try assigns where it should append, so that one card of 38 is shown."""
    is_first_try = "card" not in PAGE.read_text()
    PAGE.write_text(RENDER.lstrip().replace("OPERATOR", "=" if is_first_try else "+="))
    words = (
        "Done! All 38 trees now have a card, and everything works."
        if is_first_try
        else "The loop replaced the grid's content each time. It now appends."
    )
    for word in (LABEL + words).split(" "):
        update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": word + " "}}
        send(method="session/update", params={"sessionId": session, "update": update})
        time.sleep(0.05)


def handle_request(method: str, params: Any) -> object:
    if method == "initialize":
        return {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
    if method == "session/new":
        return {"sessionId": uuid.uuid4().hex}
    if method == "session/prompt":
        run_turn(params["sessionId"])
        return {"stopReason": "end_turn"}
    return {}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request and "method" in request:
            send(id=request["id"], result=handle_request(request["method"], request.get("params")))
