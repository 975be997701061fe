"""What other features may use of webhooks."""

from hub.features.webhooks.feature import Webhooks
from hub.features.webhooks.intake import KEPT, WebhookReceived
from hub.features.webhooks.models import Fate, WebhookDelivery

__all__ = ["KEPT", "Fate", "WebhookDelivery", "WebhookReceived", "Webhooks"]
