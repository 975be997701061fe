from datetime import date

import pytest

from hub.features.memory.search.periods import periods_in


@pytest.mark.parametrize(
    ("text", "latest"),
    [
        ("on May 3rd, 2023", "2023-05-03 2023-05-03"),
        ("the 3rd of May 2023", "2023-05-03 2023-05-03"),
        ("2023年5月3日", "2023-05-03 2023-05-03"),
        ("Feb 2024", "2024-02-01 2024-02-29"),
        ("in December", "2027-12-01 2027-12-31"),
        ("winter of 2022", "2022-12-01 2023-02-28"),
        ("during 2021", "2021-01-01 2021-12-31"),
        ("Yesterday", "2027-01-03 2027-01-03"),
        ("2 weeks ago", "2026-12-18 2026-12-24"),
        ("last Friday", "2027-01-01 2027-01-01"),
        ("it may fail on port 2023", None),
        ("31 February 2023", None),
    ],
)
def test_the_days_that_a_text_names(text, latest):
    periods = periods_in(text, date(2027, 1, 4))
    assert (f"{periods[-1].first} {periods[-1].last}" if periods else None) == latest
