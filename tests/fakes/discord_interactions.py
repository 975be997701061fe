"""Discord's application commands, and the answers to interactions."""

import re

from aiohttp import web

from tests.fakes.discord_rest import Refusal

COMMAND, COMPONENT, AUTOCOMPLETE = 2, 3, 4
DEADLINE = 3
EPHEMERAL = 1 << 6


class Interactions:
    def __init__(self, platform):
        self._platform = platform
        self.registered = []
        self.registrations = 0
        self._tokens = {}

    def routes(self):
        return [
            web.put("/applications/{application}/commands", self._register),
            web.post("/interactions/{id}/{token}/callback", self._acknowledge),
            web.post("/webhooks/{application}/{token}", self._follow_up),
        ]

    def begin(self, interaction):
        """Returns its token."""
        self._platform.acknowledgements[interaction] = None
        self._tokens[token := f"token{interaction}"] = interaction
        return token

    async def _register(self, request):
        commands = await request.json()
        for part in [*commands, *(option for command in commands for option in command.get("options", ()))]:
            is_valid = re.fullmatch(r"[a-z0-9_-]{1,32}", part["name"]) and 0 < len(part["description"]) <= 100
            self._platform.rest.require(is_valid, "a bad command or option")
        self.registered, self.registrations = commands, self.registrations + 1
        return commands

    async def _acknowledge(self, request):
        interaction, answers = request.match_info["id"], self._platform.acknowledgements
        if self._tokens.get(request.match_info["token"]) != interaction:
            raise Refusal(404, 10062, "Unknown interaction")
        self._platform.rest.require(answers[interaction] is None, "an interaction answered twice")
        answer = await request.json()
        choices = answer.get("data", {}).get("choices", [])
        fits = len(choices) <= 25 and all(0 < len(choice[part]) <= 100 for choice in choices for part in choice)
        self._platform.rest.require(fits, "bad choices")
        self._note(answer.get("data", {}))
        answers[interaction] = answer

    async def _follow_up(self, request):
        if not self._platform.acknowledgements.get(self._tokens.get(request.match_info["token"])):
            raise Refusal(404, 10015, "Unknown Webhook")
        self._note(await request.json())

    def _note(self, message):
        if "content" in message:
            self._platform.rest.require(message.get("flags", 0) & EPHEMERAL, "a notice that everyone sees")
            self._platform.notices.append(message["content"])
