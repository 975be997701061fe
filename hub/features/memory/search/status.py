"""Says whether the search can use vectors, and if not, why."""

from importlib.util import find_spec

from hub.features.memory.search.embedding_model import find_model
from hub.settings.home import Home
from hub.settings.memory import MemorySettings

_PACKAGES = ("chromadb", "onnxruntime", "tokenizers")


def why_never_vectors(settings: MemorySettings) -> str | None:
    """Returns the reason if the settings or the installed packages rule vectors out, and otherwise None."""
    if settings.embeddings == "off":
        return 'The settings have `embeddings = "off"` under [memory]. Write "auto" to search by meaning too.'
    if lacking := [name for name in _PACKAGES if not find_spec(name)]:
        return f"{lacking[0]} is not installed. Intel Macs and macOS 13 have no build of it; elsewhere, reinstall."
    return None


def why_keywords_alone(home: Home, settings: MemorySettings) -> str | None:
    """Returns the cause and what to do, or None if vectors can be used. It needs no hub and no network."""
    if reason := why_never_vectors(settings):
        return reason
    if not find_model(home, settings.model):
        return f"The model {settings.model} is not on this machine yet. Run `nightdesk memory model`."
    return None
