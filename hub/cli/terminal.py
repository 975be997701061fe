"""The terminal's end of a local chat."""

import time
import uuid
from pathlib import Path
from typing import Any

import typer

from hub.cli.client import ApiClient
from hub.cli.output import harmless, print_json
from hub.core.turns import UNFINISHED, TurnStatus

Json = dict[str, Any]

_REPLIED = "replied"
"""The status of a message that the hub answered itself, with no turn."""


class Terminal:
    def __init__(self, name: str) -> None:
        self._client = ApiClient()
        self._path = ("chats", "terminal", name)
        self._cursor = f"-{int(time.time())}"
        self._seen: dict[str, Json] = {}

    def check(self) -> list[Json]:
        """Fails at once where no hub runs. Gives the earlier messages that still wait for a choice."""
        waiting = [
            each for each in self._client.call("GET", *self._path, "messages")["messages"] if each.get("buttons")
        ]
        self._seen |= {each["key"]: each for each in waiting}
        return waiting

    def say(self, text: str) -> str:
        return str(
            self._client.call("POST", *self._path, "messages", body={"text": text, "id": uuid.uuid4().hex})["id"]
        )

    def press(self, token: str) -> None:
        self._client.call("POST", *self._path, "clicks", body={"token": token})

    def news(self) -> tuple[list[Json], list[str]]:
        """Waits. Gives the hub's new and changed messages, and the ids of ours that are still being worked on."""
        answer = self._client.call_patiently("GET", *self._path, "messages", query=f"cursor={self._cursor}")
        self._cursor = answer["cursor"]
        changed = [
            each for each in answer["messages"] if each["author"] == "hub" and self._seen.get(each["key"]) != each
        ]
        self._seen |= {each["key"]: each for each in changed}
        return changed, answer["working"]

    def download(self, file: Json) -> Path:
        return self._client.download(file)

    def markdown(self, message: Json) -> str:
        files = "\n".join(str(self.download(file)) for file in message["files"])
        return harmless("\n\n".join(filter(None, [message["text"].strip("\n"), message["footer"], files])))


def is_draft(message: Json) -> bool:
    return message["status"] in UNFINISHED


def ask_once(terminal: Terminal, text: str, as_json: bool) -> bool:
    """Prints the answer, and says whether the turn, if it became one, completed."""
    sent = terminal.say(text)
    answers: dict[str, Json] = {}
    working = [sent]
    while sent in working:
        changed, working = terminal.news()
        for message in changed:
            if message["reply_to"] != sent or is_draft(message):
                continue
            if not message["key"].startswith("approval:"):
                answers[message["key"]] = message
            elif message["buttons"]:
                approval = message["key"].split(":")[1]
                advice = (
                    f"Decide it with `nightdesk approvals allow {approval}` or `nightdesk approvals deny {approval}`."
                )
                if message["buttons"][0]["token"].startswith("question:"):
                    advice = f"Answer it with `nightdesk approvals answer {approval} TEXT`."
                typer.echo(f"{harmless(message['text'])}\n{advice}", err=True)
    unturned = "refused" if any(key.startswith("refusal:") for key in answers) else _REPLIED
    status = next((answer["status"] for answer in answers.values() if answer["status"]), unturned)
    shown = "\n\n".join(map(terminal.markdown, answers.values()))
    print_json({"status": status, "answer": shown}) if as_json else typer.echo(shown)
    return status in (TurnStatus.COMPLETED, _REPLIED)
