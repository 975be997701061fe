import pytest

from hub.execution.acp.cost import CostRecord, RunningCost
from hub.execution.acp.usage import with_model_call, with_result
from hub.execution.runner.turns import Usage
from tests.hub.execution.acp.rig import on

END, KILL = "a clean end", "a kill"


def report(amount, currency="USD"):
    return {"sessionUpdate": "usage_update", "cost": {"amount": amount, "currency": currency}}


@pytest.mark.parametrize(
    "usage",
    [
        {"inputTokens": 3, "cachedReadTokens": 7, "outputTokens": 1, "thoughtTokens": 1, "totalTokens": 12},
        {"inputTokens": 3, "cachedReadTokens": 7, "outputTokens": 1, "thoughtTokens": 1},
        {"inputTokens": 10, "cachedReadTokens": 7, "outputTokens": 2, "totalTokens": 12},
        {"inputTokens": 10, "cachedReadTokens": 7, "outputTokens": 1, "thoughtTokens": 1, "totalTokens": 12},
        pytest.param(
            {"inputTokens": 3, "cachedReadTokens": 7, "outputTokens": 2, "thoughtTokens": 1, "totalTokens": 12},
            id="codex",
        ),
    ],
)
def test_cached_tokens_and_thoughts_are_counted_once(usage):
    assert with_result(Usage(), {"usage": usage}) == Usage(10, 2, cached_tokens=7)


def test_tokens_as_gemini_reports_them():
    result = {"_meta": {"quota": {"token_count": {"input_tokens": 10, "output_tokens": 2}}}}
    assert with_result(Usage(), result) == Usage(10, 2)


def test_tokens_of_each_model_call_add_up():
    update = {"_meta": {"usage": {"inputTokens": 5, "outputTokens": 1, "cachedReadTokens": 2}}}
    twice = with_model_call(with_model_call(Usage(), update), update)
    assert with_result(twice, {}) == Usage(10, 2, cached_tokens=4)


def test_a_running_cost_may_restart_and_is_only_ever_dollars():
    cost = RunningCost(CostRecord(total=4))
    reports = [(5, "USD"), (2, "USD"), (9, "EUR"), (float("nan"), "USD"), (-1, "USD"), (3, "USD")]
    assert [cost.advance(report(*each)) for each in reports] == [1, 2, None, None, None, 1]


@pytest.mark.parametrize(
    ("keeps_total", "history", "costs"),
    [
        pytest.param(False, [[1], END, [1], END, [1]], [1, 1, 1], id="starts again, with equal turns"),
        pytest.param(False, [[1], END, [0.5], END, [9]], [1, 0.5, 9], id="was seen to start again"),
        pytest.param(False, [[1], END, [0.2, 9]], [1, 9], id="starts again, and reports early"),
        pytest.param(False, [[1], END, [1, 2.5]], [1, 1.5], id="goes on, and first repeats its total"),
        pytest.param(False, [[39], [40], END, [40.01]], [39, 1, 0.01], id="goes on in a long session"),
        pytest.param(False, [[2], KILL, [5], KILL, [6, 8]], [2, 3, 3], id="goes on through two kills"),
        pytest.param(True, [[5], END, [5.2]], [5, 0.2], id="is known to go on"),
        pytest.param(True, [[8], END, [9], [10], KILL, [9]], [8, 1, 1, 1], id="goes back to its last clean end"),
    ],
)
def test_each_prompts_cost_across_processes(tmp_path, keeps_total, history, costs):
    cost = RunningCost()
    counted = []
    for event in history:
        if event == END:
            cost.end_cleanly()
        if event in (END, KILL):
            cost.record.write(tmp_path / "note", "id")
            cost = RunningCost(CostRecord.read(tmp_path / "note", "id"), keeps_total)
        else:
            cost.begin_prompt()
            counted.append(sum(cost.advance(report(total)) for total in event))
    assert counted == pytest.approx(costs)


@pytest.mark.parametrize(("opening", "total", "cost"), [(0, 7, 7), (1, 1.25, 0.25), (1.5, 2, 1)])
async def test_a_total_sent_while_the_session_loads_says_where_the_counter_stands(rig, opening, total, cost):
    rig = await rig(on("session/resume", {"update": report(opening)}))
    await rig.run({"update": report(1)})
    await rig.pool.close_session("s")
    assert (await rig.run({"update": report(total)})).usage.cost_usd == cost
