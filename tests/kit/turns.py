"""Following a turn on a runner, or on the pool behind one."""

from dataclasses import dataclass

from hub.execution.runner.turns import PermissionAnswer, PermissionAsked, TextSaid, TurnEnded, UsageReported


@dataclass
class Followed:
    events: list

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def text(self):
        return "".join(event.text for event in self.of(TextSaid))

    @property
    def asked(self):
        return [event.call for event in self.of(PermissionAsked)]

    @property
    def usage(self):
        return self.of(UsageReported)[-1].usage

    @property
    def end(self):
        return self.events[-1]


async def follow(runner, turn, answer=PermissionAnswer.ALLOW, until=TurnEnded, after=0):
    """The events up to one of that kind. `answer` is given to each request; it may be a function of the call."""
    events = []
    while not any(isinstance(event, until | TurnEnded) for event in events):
        for event in await runner.turn_events(turn, events[-1].number if events else after):
            events.append(event)
            if isinstance(event, PermissionAsked) and answer:
                await runner.answer_permission(turn, event.request, answer(event.call) if callable(answer) else answer)
    return Followed(events)
