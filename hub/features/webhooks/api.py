"""What other features may use of webhooks."""

from hub.features.webhooks.intake import DELIVERY_RETENTION, WebhookReceived
from hub.features.webhooks.models import Fate, WebhookDelivery
from hub.features.webhooks.registry import WebhookRegistry
from hub.features.webhooks.starter import DELIVERY_CONTEXT

__all__ = ["DELIVERY_CONTEXT", "DELIVERY_RETENTION", "Fate", "WebhookDelivery", "WebhookReceived", "WebhookRegistry"]
