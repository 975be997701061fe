"""A short, seeded run of what benchmarks/fuzz.py runs for long."""

import pytest
from hypothesis import given, settings

from tests.fuzz.dialects import DIALECTS
from tests.fuzz.readers import READERS
from tests.fuzz.target import framed

TARGETS = READERS | DIALECTS


@pytest.mark.parametrize("name", TARGETS)
def test_any_text_is_read_soundly_or_refused_in_words(name):
    @settings(max_examples=40)
    @given(TARGETS[name].texts)
    def check(text):
        TARGETS[name].holds_for(text)

    check()


@pytest.mark.parametrize("name", READERS)
def test_no_refusal_repeats_a_long_input(name):
    for frame in READERS[name].frames:
        READERS[name].read_or_refuse(framed(frame, "x" * 5_000))
