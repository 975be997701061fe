"""What the command line may use of a running hub's operations."""

from hub.ops.draining import Drainer
from hub.ops.reloading import Reloader
from hub.ops.retention import Retention

__all__ = ["Drainer", "Reloader", "Retention"]
