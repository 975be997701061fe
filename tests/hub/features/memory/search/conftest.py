import tempfile
from pathlib import Path

import pytest

from hub.core.errors import NightdeskError
from hub.features.memory.search.embedding_model import fetch_model
from hub.features.memory.search.status import why_never_vectors
from hub.settings.home import Home
from hub.settings.memory import MemorySettings
from tests.kit.needs import missing


@pytest.fixture(scope="session")
def model():
    """The default model's folder. It is downloaded once, and kept between runs."""
    settings = MemorySettings()
    if reason := why_never_vectors(settings):
        missing(reason)
    try:
        return fetch_model(Home(Path(tempfile.gettempdir()) / "nightdesk-test-model"), settings.model).tokenizer.parent
    except NightdeskError as error:
        missing(str(error))


@pytest.fixture
def embedding(office, model):
    """The office, with the real model and Chroma."""
    office.settings["memory"] = {"model": model}
    return office
