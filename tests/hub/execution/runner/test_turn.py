from hub.execution.runner.turns import (
    PermissionAnswer,
    PermissionAsked,
    SessionRequest,
    TextSaid,
    TurnEnded,
    TurnEnding,
    TurnRequest,
)
from hub.settings.work import AgentSettings
from tests.hub.execution.runner.conftest import WORK
from tests.hub.sandbox.conftest import require_sandbox
from tests.kit.repos import git
from tests.kit.scripts import AGENT_COMMAND, script

AGENT = AgentSettings(command=AGENT_COMMAND)


async def take_turn(runner, *steps):
    await runner.prepare(WORK)
    await runner.open_session(SessionRequest("session", "fake", WORK))
    await runner.start_turn(TurnRequest("turn", "session", script(*steps)))
    events = []
    while not (events and isinstance(events[-1], TurnEnded)):
        for event in await runner.turn_events("turn", events[-1].number if events else 0):
            events.append(event)
            if isinstance(event, PermissionAsked):
                await runner.answer_permission("turn", event.request, PermissionAnswer.ALLOW)
    assert events[-1].ending is TurnEnding.FINISHED
    return "".join(event.text for event in events if isinstance(event, TextSaid))


async def test_a_whole_turn_passes_through_json(desk):
    runner = await desk.runner(AGENT, env={"WORD": "hello"})
    assert [(status.name, status.problem) for status in await runner.agents()] == [("fake", "")]
    command = "echo $WORD > new.txt && git add new.txt && git commit -qm Greet && echo committed"
    assert "committed" in await take_turn(runner, {"ask": command, "then": [{"run": command}]})
    await runner.stop_turn("turn")
    snapshot = await runner.save(WORK)
    assert git(desk.repo, "log", "-1", "--format=%an: %s", snapshot.commit) == "Nightdesk: Greet"
    assert "+hello" in await desk.patch(await runner.diff(WORK))
    await runner.close_session("session", forget=True)
    assert (await runner.retire(WORK)).removed


async def test_in_a_shared_repository_an_agent_can_commit_but_not_plant_a_hook(desk):
    await require_sandbox(desk.home)
    config = (desk.repo / ".git/config").read_text()
    attempts = "touch .git/hooks/pre-push; git config core.pager x; mv .git old; git commit -q --allow-empty -m Mine"
    await take_turn(await desk.runner(AGENT, isolation="none"), {"run": attempts})
    assert git(desk.repo, "log", "-1", "--format=%s") == "Mine"
    assert (desk.repo / ".git/config").read_text() == config
    assert not list((desk.repo / ".git/hooks").iterdir())
