"""What each kind of sender says about a delivery: its event, its identity, and what it is about."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hub.core.markup import shorten, storable
from hub.features.webhooks.payloads import digest, text_at, unmet, values_at
from hub.settings.webhooks import Kind, WebhookRequest

_ID_HEADERS = ("X-GitHub-Delivery", "webhook-id", "Idempotency-Key")


@dataclass(frozen=True, slots=True)
class WebhookSender:
    """Where its payloads keep things. Of several paths, the first that has a value counts."""

    event_header: str = ""
    event: tuple[str, ...] = ()
    action: tuple[str, ...] = ()
    project: tuple[str, ...] = ()
    subjects: tuple[tuple[str, str], ...] = ()
    """Pairs of a sign, which keeps different series of numbers apart, and a path."""
    title: tuple[str, ...] = ("title",)


SENDERS: dict[Kind, WebhookSender] = {
    "github": WebhookSender(
        event_header="X-GitHub-Event",
        action=("action",),
        project=("repository.full_name",),
        subjects=(
            ("#", "pull_request.number"),
            ("#", "issue.number"),
            *(("#", f"{run}.pull_requests.number") for run in ("workflow_run", "check_run", "check_suite")),
        ),
        title=("pull_request.title", "issue.title", "workflow_run.display_title"),
    ),
    "gitlab": WebhookSender(
        event=("object_kind",),
        action=("object_attributes.action",),
        project=("project.path_with_namespace",),
        subjects=(("!", "merge_request.iid"), ("#", "issue.iid")),
        title=("merge_request.title", "issue.title"),
    ),
    "alertmanager": WebhookSender(
        event=("status",), subjects=(("", "groupKey"),), title=("commonAnnotations.summary", "alerts.labels.alertname")
    ),
    "sentry": WebhookSender(
        event_header="Sentry-Hook-Resource",
        action=("action",),
        subjects=tuple(("issue ", f"data.{path}") for path in ("issue.id", "event.issue_id", "error.issue_id")),
        title=("data.issue.title", "data.event.title", "data.error.title"),
    ),
    "standard": WebhookSender(event=("type",)),
    "bearer": WebhookSender(event=("event", "type")),
}


def event_of(kind: Kind, headers: Mapping[str, str], payload: Any) -> str:
    """Such as `pull_request.opened`."""
    sender = SENDERS[kind]
    name = headers.get(sender.event_header) or text_at(payload, *sender.event)
    return shorten(storable(".".join(filter(None, [name, text_at(payload, *sender.action)]))), 100)


def identity_of(kind: Kind, headers: Mapping[str, str], payload: Any) -> str | None:
    """What a repeat of this delivery would share with it. None where the sender gives nothing to go by."""
    if kind == "sentry":
        return digest(payload)
    if kind == "alertmanager":
        alerts = [
            [text_at(alert, field) for field in ("fingerprint", "status", "startsAt")]
            for alert in values_at(payload, "alerts")
        ]
        is_known = alerts and all(fingerprint for fingerprint, *_ in alerts)
        return digest(text_at(payload, "groupKey"), sorted(alerts)) if is_known else None
    return next((digest(headers[name]) for name in _ID_HEADERS if headers.get(name)), None)


def why_ignored(rules: WebhookRequest, event: str, payload: Any) -> str:
    """Empty where the delivery is wanted."""
    if rules.events and not any(f"{event}.".startswith(f"{wanted}.") for wanted in rules.events):
        return "Its event is not among `events`."
    if not rules.events and (rules.kind, event) == ("github", "ping"):
        return "It only tests the connection."
    path = next(unmet(rules.when, payload), None)
    return "" if path is None else f"Its {path} is not what `when` asks for."


def usual_key(kind: Kind, payload: Any) -> str:
    """The pull request, issue or alert that the payload is about, if any."""
    sender = SENDERS[kind]
    payload = _with_own_object(payload)
    keys = (sign + value for sign, path in sender.subjects if (value := text_at(payload, path)))
    return next((text_at(payload, *sender.project) + key for key in keys), "")


def title_of(kind: Kind, payload: Any) -> str:
    return text_at(_with_own_object(payload), *SENDERS[kind].title)


def _with_own_object(payload: Any) -> Any:
    """GitLab names a merge request `merge_request` in every event but the merge request's own."""
    if own := text_at(payload, "object_kind"):
        return {own: next(values_at(payload, "object_attributes"), None)} | (
            payload if isinstance(payload, dict) else {}
        )
    return payload
