"""Programs that a test needs and a machine may lack."""

import os

import pytest


def missing(cure):
    """Skips the test with the cure. In CI, where nothing may be missing, it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(cure)
