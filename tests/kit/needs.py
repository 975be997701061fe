"""Programs that a test needs and a machine may lack."""

import os

import pytest


def missing(advice):
    """Skips the test with what to do. In CI, where nothing may be missing, it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)
