"""The comparison with the base, and shared environments, on a worker's own process."""

import pytest

from tests.kit.repos import commit
from tests.kit.scripts import script
from tests.real.test_workers import crew  # noqa: F401

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]

PAGE = "<!doctype html><title>Shop</title><h1>The shop</h1><p>Open daily from nine to five.</p>{}"
BASKET = '<h2>Your basket</h2><form><input aria-label="Coupon"><button>Check out</button></form>'


async def test_the_gate_on_a_worker_notices_what_the_base_had_and_the_change_lost(office, crew):  # noqa: F811
    proof = '[app]\nstart = "python3 -m http.server $PORT --bind 127.0.0.1"\nroutes = ["/"]\n'
    commit(office.shop, {"proof.toml": proof, "index.html": PAGE.format(BASKET)})
    office.settings["proof"] = {"attempts": 1}
    async with office.process():
        [worker] = await crew.hire("ada")
        answer = await office.chat().ask(script({"write": "index.html", "text": PAGE.format("")}))
    assert crew.at() is worker and "The section “Your basket” was on the base's page" in answer


async def test_two_sessions_on_a_worker_share_one_install(office, crew):  # noqa: F811
    files = {"package.json": '{"name": "shop"}', "package-lock.json": "{}", ".gitignore": "node_modules\n"}
    commit(office.shop, files)
    office.workspace["setup"] = "test -f node_modules/id || { mkdir -p node_modules; date +id-%N > node_modules/id; }"
    boxed = {"command": office.agent["command"][:2], "sandbox": "required"}
    async with office.process():
        [worker] = await crew.hire("ada", agents={"scripted": boxed})
        seen = [(await office.chat(name).ask(script({"run": "cat node_modules/id"}))).split()[0] for name in "ab"]
    assert seen[0] == seen[1] and seen[0].startswith("id-")
    assert any((worker.home / "environments").iterdir())
