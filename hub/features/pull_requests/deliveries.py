"""Adds the logs of failed jobs to what the agent reads about a delivery from GitHub."""

from hub.core.redaction import Redactor
from hub.features.pull_requests.forges import Forges
from hub.features.pull_requests.logs import describe_failure
from hub.features.webhooks.api import WebhookReceived

_MOST_LOGS = 3


async def failed_job_logs(forges: Forges, redactor: Redactor, event: WebhookReceived) -> str:
    """Returns an empty text unless the delivery is about a workflow run in a workspace's own repository."""
    match event.kind, event.payload:
        case "github", {"workflow_run": {"id": int(run)}, "repository": {"full_name": str(repository)}}:
            if forge := await forges.named(repository):
                jobs = await forge.failed_jobs(run)
                descriptions = [await describe_failure(job, forge) for job in jobs[:_MOST_LOGS]]
                return redactor.mask("\n\n".join(descriptions))
    return ""
