"""The interactive terminal chat: answers appear above a prompt that is always free to type in."""

import sys
import threading
import time

from markdown_it import MarkdownIt
from prompt_toolkit import PromptSession
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.patch_stdout import patch_stdout
from rich.console import Console
from rich.markdown import Markdown

from hub.cli.output import printable
from hub.cli.terminal import JsonObject, TerminalClient, is_draft
from hub.core.errors import NightdeskError

_GREETING = "Write what you want done. !help lists the commands, Ctrl-C stops the agent, and Ctrl-D leaves."
_PREVIEW_LINES = 8
_SECONDS_AFTER_ERROR = 5


def run_interactive_chat(terminal: TerminalClient) -> None:
    waiting = terminal.open_cards()
    with patch_stdout(raw=True):
        TerminalChat(terminal).run(waiting)


class TerminalChat:
    """Reads the person's lines, while a second thread prints the hub's messages above the prompt."""

    def __init__(self, terminal: TerminalClient) -> None:
        self._terminal = terminal
        self._console = Console(file=sys.stdout, force_terminal=True)
        self._prompt: PromptSession[str] = PromptSession(self._prompt_text, erase_when_done=True)
        self._preview = ""
        self._working = False
        self._buttons: dict[str, list[JsonObject]] = {}

    def run(self, waiting: list[JsonObject]) -> None:
        self._console.print(_GREETING, style="dim", highlight=False)
        for message in waiting:
            self._show(message)
        threading.Thread(target=self._listen, daemon=True).start()
        while True:
            try:
                self._send(self._prompt.prompt().strip())
            except EOFError:
                return
            except KeyboardInterrupt:
                if not self._working:
                    return
                self._send("!stop")

    def _send(self, text: str) -> None:
        """Presses the latest button that has this text as its label, or else sends the text as a message."""
        if not text:
            return
        self._console.print(f"\n› {text}", style="bold", markup=False, highlight=False)
        offered = [button for buttons in self._buttons.values() for button in buttons]
        pressed = [button for button in offered if button["label"].lower() == text.lower()]
        try:
            if pressed:
                self._terminal.press(pressed[-1]["token"])
            else:
                self._terminal.say(text)
        except NightdeskError as error:
            self._console.print(str(error), style="red", markup=False)

    def _prompt_text(self) -> StyleAndTextTuples:
        """The prompt shows the last lines of the answer that is being written."""
        return [("fg:ansibrightblack", self._preview), ("bold", "› ")]

    def _listen(self) -> None:
        """Prints the hub's messages as they come. It runs in its own thread."""
        while True:
            try:
                changed, working = self._terminal.wait_for_changes()
                for message in changed:
                    self._show(message)
            except NightdeskError as error:
                self._console.print(str(error), style="red", markup=False)
                working = []
                time.sleep(_SECONDS_AFTER_ERROR)
            self._working = bool(working)
            if not working:
                self._preview = ""
            self._prompt.app.invalidate()

    def _show(self, message: JsonObject) -> None:
        """Prints a finished message. A draft only updates the preview."""
        if is_draft(message):
            lines = [line for block in message["blocks"] for line in _text_of(block).splitlines()]
            self._preview = printable("\n".join(lines[-_PREVIEW_LINES:])) + "\n"
            return
        was_card = self._buttons.pop(message["key"], None)
        if message["buttons"] and not message["status"]:
            # What the agent said last explains why it asks.
            self._console.print(self._preview, style="dim", markup=False, highlight=False, end="")
        self._preview = ""
        self._console.print()
        # A card's text was printed when it came, so only its outcome is new.
        texts = [message["footer"]] if was_card else [message["text"], message["footer"]]
        for text in texts:
            if text:
                self._console.print(_markdown(printable(text)))
        for file in message["files"]:
            self._console.print(printable(str(self._terminal.download(file))), markup=False, soft_wrap=True)
        if message["buttons"]:
            self._buttons[message["key"]] = message["buttons"]
            labels = " / ".join(button["label"].lower() for button in message["buttons"])
            self._console.print(f"Type: {labels}", style="cyan", markup=False)


def _text_of(block: JsonObject) -> str:
    lead = f"{'  ' * (block['depth'] - 1)}{block['marker']} " if block["marker"] else ""
    return lead + "".join(span["text"] for span in block["spans"])


def _markdown(text: str) -> Markdown:
    """Parses Markdown so that tags stay text and line ends are kept, as in every other chat."""
    markdown = Markdown("", hyperlinks=False)
    markdown.parsed = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).parse(text)
    for token in markdown.parsed:
        for child in token.children or ():
            if child.type == "softbreak":
                child.type = "hardbreak"
    return markdown
