"""The `[memory]` table."""

from typing import Literal

from pydantic import Field

from hub.settings.fields import Duration, Table


class MemorySettings(Table):
    embeddings: Literal["auto", "off"] = "auto"
    model: str = Field("Xenova/all-MiniLM-L6-v2", min_length=1)
    """A repository on Hugging Face, or a folder."""
    embedder_idle: Duration = 900
    """How long the embedder's process outlives its last use."""
    half_life: dict[str, Duration] = {"status": 7 * 86400, "debugging": 30 * 86400}
    """By tag. An episode with none of these tags does not fade."""
