"""A short run of benchmarks/chaos.py."""

import pytest

from hub.testing import SkippingClock, until
from tests.kit.chaos import GAVE_UP, Storm, all_platforms, answer_times, judge, stuck_platform, stuck_threads
from tests.kit.hub import settled


async def test_failing_platforms_and_kills_lose_double_and_reorder_nothing(office):
    async with all_platforms(office) as platforms:
        storm = Storm(office, platforms, threads=15, seed=3, in_flight=40)
        await storm.blow(messages=75, kills=2)
    assert not storm.faults, [(thread.asked, thread.texts) for thread in storm.threads if thread.faults]
    assert sum(len(thread.texts) for thread in storm.threads) == 75
    assert any(platform.weather.befell for platform in platforms)
    assert not [log for log in storm.logs if "Traceback" in log]


@pytest.mark.parametrize(
    ("texts", "faults"),
    [
        (["answer1.", "Begun. answer2."], {}),
        (["answer2."], {"lost": 1}),
        (["answer1.", "answer2.", "answer1."], {"doubled": 1}),
        (["answer1.", "answer2.answer2."], {"doubled": 1, "stray": 1}),
        (["answer2.", "answer1."], {"out_of_order": 1}),
        (["answer1.", "answer2.", "answer3."], {"misplaced": 1}),
        (["answer1.", "Begun. ⏳ Writing", "answer2."], {"stray": 1}),
        (["answer1.", f"Stopped: it {GAVE_UP}."], {"given_up": 1}),
    ],
)
def test_the_judge_sees_each_kind_of_fault(texts, faults):
    assert judge([1, 2], texts) == faults


async def test_a_stuck_thread_or_platform_holds_up_no_other(office):
    office.agent["shared"] = True
    async with all_platforms(office) as platforms, office.running():
        async with stuck_threads(platforms):
            assert len(await answer_times(platforms, 1)) == 3
        for stuck in platforms:
            async with stuck_platform(stuck, 1):
                assert len(await answer_times([platform for platform in platforms if platform is not stuck], 1)) == 2


async def test_a_backlog_is_answered_past_the_rate_limit_which_still_holds_for_a_flood(office):
    clock = SkippingClock()
    office.settings |= {"budget": {"messages_per_minute": 2}, "hooks": [{"match": "ping", "reply": "pong"}]}
    async with all_platforms(office, clock) as platforms:
        async with office.running(clock):
            chats = [(platform, await platform.direct("ping")) for platform in platforms]
            await until(lambda: all(platform.shown for platform in platforms))
            await settled()
        for platform in platforms * 5:
            await platform.direct("ping")
        clock.skip(30)
        async with office.running(clock):
            await until(lambda: all(len(platform.texts(said)) == 6 for platform, said in chats))
            assert [platform.texts(said) for platform, said in chats] == [["pong"] * 6] * 3
            for platform, said in chats:
                for _ in range(4):
                    await platform.direct("ping")
                await platform.wait_for(said, "your rate limit is 2 a minute")
