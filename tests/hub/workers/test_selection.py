from collections import Counter

from hub.execution.runner.turns import AgentStatus
from hub.workers.hub_side.assignments import WorkerInfo
from hub.workers.hub_side.selection import WorkerRequirements, choose_worker
from hub.workers.wire import WorkerDeclaration

TURN = WorkerRequirements("claude", is_turn=True)


def make_worker(name, capacity=2, draining=False, **status):
    agent = AgentStatus(**{"name": "claude", "sandboxed": True} | status)
    return WorkerInfo(WorkerDeclaration(name, name, capacity, (agent,)), draining)


def test_a_new_checkout_goes_where_the_smallest_share_is_taken():
    small, large = make_worker("small"), make_worker("large", 10)
    assert choose_worker(TURN, [small, large], Counter({small: 1, large: 4}), None, None) is large
    assert choose_worker(TURN, [small, large], Counter({small: 1, large: 6}), "gone", None) is small


def test_a_checkout_stays_on_its_worker_however_busy():
    full, idle = make_worker("full"), make_worker("idle")
    assert choose_worker(TURN, [idle, full], Counter({full: 9}), "full", None) is full


def test_only_a_worker_whose_agent_can_start_as_required_is_chosen():
    broken, bare = make_worker("broken", problem="Not installed."), make_worker("bare", sandboxed=False)
    assert choose_worker(TURN, [broken, bare], Counter(), "broken", None) is bare
    assert choose_worker(WorkerRequirements("claude", sandbox=True), [broken, bare], Counter(), None, None) is None
    assert choose_worker(WorkerRequirements("codex"), [bare], Counter(), None, None) is None


def test_a_draining_worker_gets_only_calls_for_its_own_checkouts():
    leaving = make_worker("leaving", draining=True)
    assert choose_worker(TURN, [leaving], Counter(), "leaving", None) is None
    assert choose_worker(WorkerRequirements(), [leaving], Counter(), None, None) is None
    assert choose_worker(WorkerRequirements(), [leaving], Counter(), "leaving", None) is leaving


def test_a_queued_checkout_moves_only_from_a_full_worker_to_one_with_room():
    one, two = make_worker("one"), make_worker("two")
    assert choose_worker(TURN, [one, two], Counter({one: 5, two: 2}), None, one) is one
    assert choose_worker(TURN, [one, two], Counter({one: 1}), None, one) is one
    assert choose_worker(TURN, [one, two], Counter({one: 2, two: 1}), None, one) is two
