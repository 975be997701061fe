"""Writing plans, scripting their phases, and watching a campaign through the HTTP API."""

import asyncio
import json
import re
import shlex
import sys

from hub.testing import until
from tests.kit.repos import git

SERVE = json.dumps(f"{shlex.quote(sys.executable)} -m http.server $PORT --bind 127.0.0.1")
STATIC_APP = f'[app]\nstart = {SERVE}\ntimeout = "3s"\n'


def phase(name, run=None, after=None, check=""):
    """`run` is a command to check it by, and `check` the keys of any other check."""
    check = f"run = {json.dumps(run)}" if run else check
    proof = f"```proof\n[[check]]\n{check}\n```" if check else ""
    return "\n".join(filter(None, [f"## {name}", after and f"after: {after}", "Do it.", proof])) + "\n\n"


def makes(name, **keys):
    """A phase that is proven by the file NAME.txt, in lower case."""
    return phase(name, f"test -f {name.lower()}.txt", **keys)


def plan(*phases, **limits):
    front = "".join(f"{key}: {value}\n" for key, value in limits.items())
    return (f"---\n{front}---\n" if front else "") + "# Night shift\n\n" + "".join(phases)


def on(name, *steps, holding=""):
    """A rule for the scripted agent in that phase, where the prompt holds that text before it."""
    return rf"(?s){re.escape(holding)}.*Your phase:\n\n## {re.escape(name)}\n", list(steps)


def does(name, holding=""):
    return on(name, {"write": f"{name.lower()}.txt"}, {"say": f"Made {name.lower()}.txt."}, holding=holding)


def phases_asked(office):
    return [found[1] for prompt in office.prompts if (found := re.search(r"Your phase:\n\n## (.*)", prompt))]


def outcomes(campaign):
    return [(each["status"], each["attempts"]) for each in campaign["phases"]]


def verdicts(campaign):
    return [each["verdict"] for each in campaign["verdicts"]]


class Watched:
    """One campaign, whose thread is the web chat of that name."""

    def __init__(self, office, campaign_id, chat="main"):
        self.office, self.id, self.chat = office, campaign_id, office.chat(chat)

    @classmethod
    async def start(cls, office, text, chat="main"):
        status, answer = await office.api("POST", "campaigns", {"plan": text, "to": f"web:{chat}"})
        assert status == 200, answer
        return cls(office, answer["id"], chat)

    @classmethod
    async def latest(cls, office):
        async def listed():
            return (await office.api("GET", "campaigns"))[1]["campaigns"]

        return cls(office, (await until(listed))[0]["id"])

    async def read(self):
        return (await self.office.api("GET", f"campaigns/{self.id}"))[1]

    async def once(self, condition, timeout=120):
        seen = {}

        async def holds():
            # Asking more often would take the processor from the gate.
            await asyncio.sleep(0.1)
            seen.update(await self.read())
            return condition(seen)

        await until(holds, timeout, lambda: json.dumps(seen, indent=1))
        return seen

    async def rests(self, timeout=120):
        """Where `nightdesk run` would return."""
        return await self.once(lambda seen: seen["status"] == "parked" or seen["ended_at"], timeout)

    async def press(self, label):
        """Clicks the open request's button, and waits until that request has been answered."""

        async def request():
            messages = await self.chat.messages()
            return next((each for each in messages if label in [b["label"] for b in each["buttons"]]), None)

        async def answered():
            return not any(each["key"] == message["key"] and each["buttons"] for each in await self.chat.messages())

        await self.chat.click(message := await until(request), label)
        await until(answered)

    @property
    def files(self):
        """On its branch."""
        return git(self.office.shop, "ls-tree", "-r", "--name-only", f"nightdesk/{self.id}").split()

    def show(self, name):
        return git(self.office.shop, "show", f"nightdesk/{self.id}:{name}")
