"""What other features may use of subagents."""

from hub.features.subagents.models import Fleet

__all__ = ["Fleet"]
