"""A finding that quotes a page, and cuts the quotation short, shows no part of a secret."""

from pathlib import Path

import pytest

from tests.hub.proof.kit import APP, judge, page

pytestmark = pytest.mark.asyncio(loop_scope="module")

SECRET = "Vx9kq2Tm8Lw5Rb7Hn4Zc6Jd3"
BODIES = {
    "Uncaught": f"<h1>Fleet</h1><script>throw new Error('{'word ' * 96}{SECRET}')</script>",
    "The page shows": f"<h1>Fleet</h1><p>Key: [object Object] {'-' * 45} {SECRET}</p>",
}


@pytest.mark.parametrize("finding", BODIES)
async def test_a_secret_across_the_end_of_a_quotation_is_masked(browser, tmp_path, finding):
    report = await judge(tmp_path, browser, APP, {"index.html": page(BODIES[finding])}, env={"API_KEY": SECRET})
    said = " ".join(result.detail for result in report.problems)
    assert finding in said
    assert SECRET[:4] not in said + Path(report.html).read_text()
