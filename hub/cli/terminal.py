"""The terminal's end of a local chat."""

import time
import uuid
from pathlib import Path
from typing import Any

import typer

from hub.cli.client import ApiClient
from hub.cli.output import print_json, printable
from hub.core.turns import UNFINISHED, TurnStatus

JsonObject = dict[str, Any]

_REPLIED = "replied"
"""The status of a message that the hub answered itself, with no turn."""


class TerminalClient:
    """Writes in one of the terminal's chats, and reads the hub's messages in it, through the HTTP API."""

    def __init__(self, name: str) -> None:
        self._client = ApiClient()
        self._path = ("chats", "terminal", name)
        self._cursor = f"-{int(time.time())}"
        self._seen: dict[str, JsonObject] = {}

    def open_cards(self) -> list[JsonObject]:
        """Returns the earlier messages that still wait for a choice. It fails at once if no hub runs."""
        messages = self._client.call("GET", *self._path, "messages")["messages"]
        waiting = [message for message in messages if message.get("buttons")]
        self._seen |= {each["key"]: each for each in waiting}
        return waiting

    def say(self, text: str) -> str:
        """Sends a message, and returns its id."""
        answer = self._client.call("POST", *self._path, "messages", body={"text": text, "id": uuid.uuid4().hex})
        return str(answer["id"])

    def press(self, token: str) -> None:
        self._client.call("POST", *self._path, "clicks", body={"token": token})

    def wait_for_changes(self) -> tuple[list[JsonObject], list[str]]:
        """Returns the hub's new and changed messages, and the ids of our messages that are still being worked on."""
        answer = self._client.call_through_restart("GET", *self._path, "messages", query=f"cursor={self._cursor}")
        self._cursor = answer["cursor"]
        changed = [
            each for each in answer["messages"] if each["author"] == "hub" and self._seen.get(each["key"]) != each
        ]
        self._seen |= {each["key"]: each for each in changed}
        return changed, answer["working"]

    def download(self, file: JsonObject) -> Path:
        return self._client.download(file)

    def markdown(self, message: JsonObject) -> str:
        """Returns a message's text and footer, and the paths to which its files were downloaded."""
        files = "\n".join(str(self.download(file)) for file in message["files"])
        return printable("\n\n".join(filter(None, [message["text"].strip("\n"), message["footer"], files])))


def is_draft(message: JsonObject) -> bool:
    return message["status"] in UNFINISHED


def _how_to_decide(card: JsonObject) -> str:
    approval = card["key"].split(":")[1]
    if card["buttons"][0]["token"].startswith("question:"):
        return f"Answer it with `nightdesk approvals answer {approval} TEXT`."
    return f"Decide it with `nightdesk approvals allow {approval}` or `nightdesk approvals deny {approval}`."


def ask_once(terminal: TerminalClient, text: str, as_json: bool) -> bool:
    """Sends one message and prints the answer. Returns whether its turn completed, or it needed no turn."""
    message_id = terminal.say(text)
    answers: dict[str, JsonObject] = {}
    working = [message_id]
    while message_id in working:
        changed, working = terminal.wait_for_changes()
        for message in changed:
            if message["reply_to"] != message_id or is_draft(message):
                continue
            if not message["key"].startswith("approval:"):
                answers[message["key"]] = message
            elif message["buttons"]:
                typer.echo(f"{printable(message['text'])}\n{_how_to_decide(message)}", err=True)
    status_without_turn = "refused" if any(key.startswith("refusal:") for key in answers) else _REPLIED
    status = next((answer["status"] for answer in answers.values() if answer["status"]), status_without_turn)
    shown = "\n\n".join(map(terminal.markdown, answers.values()))
    if as_json:
        print_json({"status": status, "answer": shown})
    else:
        typer.echo(shown)
    return status in (TurnStatus.COMPLETED, _REPLIED)
