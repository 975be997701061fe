from collections import Counter

from hub.execution.runner.turns import AgentStatus
from hub.workers.hub_side.choosing import Need, choose
from hub.workers.hub_side.visits import WorkerInfo
from hub.workers.wire import Declaration

TURN = Need("claude", is_turn=True)


def member(name, capacity=2, draining=False, **status):
    agent = AgentStatus(**{"name": "claude", "sandboxed": True} | status)
    return WorkerInfo(Declaration(name, name, capacity, (agent,)), draining)


def test_a_new_checkout_goes_where_the_smallest_share_is_taken():
    small, large = member("small"), member("large", 10)
    assert choose(TURN, [small, large], Counter({small: 1, large: 4}), None, None) is large
    assert choose(TURN, [small, large], Counter({small: 1, large: 6}), "gone", None) is small


def test_a_checkout_stays_on_its_worker_however_busy():
    full, idle = member("full"), member("idle")
    assert choose(TURN, [idle, full], Counter({full: 9}), "full", None) is full


def test_only_a_worker_whose_agent_can_start_as_required_is_chosen():
    broken, bare = member("broken", problem="Not installed."), member("bare", sandboxed=False)
    assert choose(TURN, [broken, bare], Counter(), "broken", None) is bare
    assert choose(Need("claude", sandbox=True), [broken, bare], Counter(), None, None) is None
    assert choose(Need("codex"), [bare], Counter(), None, None) is None


def test_a_draining_worker_gets_only_errands_for_its_own_checkouts():
    leaving = member("leaving", draining=True)
    assert choose(TURN, [leaving], Counter(), "leaving", None) is None
    assert choose(Need(), [leaving], Counter(), None, None) is None
    assert choose(Need(), [leaving], Counter(), "leaving", None) is leaving


def test_a_queued_checkout_moves_only_from_a_full_worker_to_one_with_room():
    one, two = member("one"), member("two")
    assert choose(TURN, [one, two], Counter({one: 5, two: 2}), None, one) is one
    assert choose(TURN, [one, two], Counter({one: 1}), None, one) is one
    assert choose(TURN, [one, two], Counter({one: 2, two: 1}), None, one) is two
