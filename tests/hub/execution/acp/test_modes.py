import pytest

from tests.hub.execution.acp.rig import on

MODEL = {"id": "model", "category": "model", "type": "select", "currentValue": "small"}


@pytest.mark.parametrize("option", [{"id": "approvals", "category": "mode"}, {"id": "mode"}])
@pytest.mark.parametrize("modes", [{}, {"modes": {"currentModeId": "yolo"}}])
async def test_the_asking_mode_is_set_as_a_config_option_where_the_agent_has_one(rig, option, modes):
    opened = {"stop": "", "sessionId": "one", "configOptions": [MODEL, option], **modes}
    flags = [on(method, opened) for method in ("session/new", "session/resume")]
    rig = await rig(*flags, on("session/set_config_option", {"stop": ""}), preset="claude")
    await rig.open()
    await rig.pool.close_session("s")
    assert (await rig.open()).remembers
    choice = {"sessionId": "one", "configId": option["id"], "value": "default"}
    assert [entry["params"] for entry in rig.logged("session/set_config_option")] == [choice, choice]
    assert not rig.logged("session/set_mode")
