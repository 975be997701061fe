"""One GitHub repository, as a `Forge`."""

import logging
import re
from collections.abc import Awaitable, Sequence
from typing import Any

from hub.features.pull_requests.forge import STATUS_NAME, FailedCheck, ForgeError, Pull, PullState, Remark
from hub.features.pull_requests.github_http import GitHubApi, GitHubRefusal
from hub.proof.report import Verdict

log = logging.getLogger(__name__)

_STATES = {Verdict.PASSED: "success", Verdict.FAILED: "failure", Verdict.BLOCKED: "error", Verdict.UNKNOWN: "pending"}
_FAILURES = ("failure", "timed_out", "error")
_LONGEST_BODY = 60_000
_DRAFT = "[Draft] "
"""Marks a draft in its title, for repositories whose GitHub plan has no draft pull requests."""


def repository_in(url: str, host: str) -> str | None:
    """Returns `owner/name` from a remote's URL, or None if the remote is not on that host."""
    found = re.fullmatch(
        r"(?:\w+://)?(?:[^@/]+@)?(?:ssh\.|www\.)?([^:/]+)(?::\d+(?=/))?[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?", url
    )
    return found[2] if found and found[1].lower() == host else None


class GitHub:
    """Implements `Forge` for one repository on GitHub."""

    def __init__(self, api: GitHubApi, repository: str) -> None:
        self._api = api
        self.repository = repository
        self._path = f"repos/{repository}"

    def number_in(self, link: str) -> int | None:
        found = re.search(rf"/{re.escape(self.repository)}/pull/([0-9]{{1,9}})\b", link, re.IGNORECASE)
        return int(found[1]) if found else None

    async def get(self, number: int) -> Pull:
        return self._parse_pull(await self._api.get(f"{self._path}/pulls/{number}"))

    async def propose(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        if number := await self._open_pull_number(branch):
            return await self.update(number, body, draft)
        pulls = f"{self._path}/pulls"
        wanted = {"head": branch, "base": base, "body": body[:_LONGEST_BODY]}
        try:
            return self._parse_pull(await self._api.send("POST", pulls, wanted | {"title": title, "draft": draft}))
        except GitHubRefusal as refusal:
            if refusal.status != 422:
                raise
            # A request from before a crash may have landed only now.
            if number := await self._open_pull_number(branch):
                return await self.update(number, body, draft)
            if not (draft and "draft" in str(refusal).lower()):
                raise
        return self._parse_pull(await self._api.send("POST", pulls, wanted | {"title": _DRAFT + title}))

    async def update(self, number: int, body: str, draft: bool) -> Pull:
        """Sets the description and the draft state. The title is left alone, as people may have changed it."""
        path = f"{self._path}/pulls/{number}"
        pull = await self._api.send("PATCH", path, {"body": body[:_LONGEST_BODY]})
        if not draft and pull["title"].startswith(_DRAFT):
            pull = await self._api.send("PATCH", path, {"title": pull["title"].removeprefix(_DRAFT)})
        if self._parse_pull(pull).is_draft != draft and await self._set_draft(pull["node_id"], draft):
            pull["draft"] = draft
        return self._parse_pull(pull)

    async def _open_pull_number(self, branch: str) -> int | None:
        owner = self.repository.partition("/")[0]
        listed = await self._api.all(f"{self._path}/pulls", state="open", head=f"{owner}:{branch}")
        ours = (self._parse_pull(each) for each in listed if each["head"]["ref"] == branch)
        return next((pull.number for pull in ours if not pull.from_fork), None)

    async def _set_draft(self, node: str, draft: bool) -> bool:
        """Changes the draft state through GraphQL, as the REST API cannot. Returns whether that worked."""
        mutation = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
        query = f"mutation($id: ID!) {{ {mutation}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
        try:
            return not (await self._api.graphql(query, id=node)).get("errors")
        except ForgeError as error:
            log.warning("The draft state of a pull request was not changed: %s", error)
            return False

    async def set_status(self, commit: str, verdict: Verdict, description: str, link: str | None) -> None:
        # GitHub refuses characters of four bytes here.
        description = re.sub("[\U00010000-\U0010ffff]", "", description)[:140]
        status = {"state": _STATES[verdict], "context": STATUS_NAME, "description": description}
        if link:
            status["target_url"] = link
        await self._api.send("POST", f"{self._path}/statuses/{commit}", status)

    async def remarks(self, number: int) -> Sequence[Remark]:
        reviews = await self._api.all(f"{self._path}/pulls/{number}/reviews")
        unsent = {review["id"] for review in reviews if review["state"] == "PENDING"}
        on_lines = await self._api.all(f"{self._path}/pulls/{number}/comments")
        sources = {
            "review": [review for review in reviews if review["state"] in ("CHANGES_REQUESTED", "COMMENTED")],
            "line": [comment for comment in on_lines if comment.get("pull_request_review_id") not in unsent],
            "comment": await self._api.all(f"{self._path}/issues/{number}/comments"),
        }
        written = [
            (each.get("submitted_at") or each.get("created_at") or "", _remark(kind, each))
            for kind, items in sources.items()
            for each in items
            if (each.get("body") or "").strip() and each.get("user") and each["user"].get("type") != "Bot"
        ]
        return [remark for _, remark in sorted(written, key=lambda pair: pair[0])]

    async def can_write(self, person: str) -> bool:
        try:
            answer = await self._api.get(f"{self._path}/collaborators/{person}/permission")
        except GitHubRefusal as refusal:
            if refusal.status == 404:
                return False
            raise
        return answer.get("permission") in ("admin", "maintain", "write")

    async def failed_checks(self, commit: str) -> Sequence[FailedCheck]:
        runs = await _if_readable(self._failed_check_runs(commit))
        if runs is None:
            # A fine-grained token cannot read the checks of a private repository, but it can read those of Actions.
            runs = await self._failed_in_actions(commit)
        statuses = await _if_readable(self._failed_statuses(commit)) or []
        return runs + statuses

    async def _failed_statuses(self, commit: str) -> list[FailedCheck]:
        return [
            FailedCheck(f"status:{status['id']}", status["context"], status.get("description") or "")
            for status in await self._api.all(f"{self._path}/commits/{commit}/status", "statuses")
            if status["state"] in _FAILURES and status["context"] != STATUS_NAME
        ]

    async def _failed_in_actions(self, commit: str) -> list[FailedCheck]:
        runs = await self._api.all(f"{self._path}/actions/runs", "workflow_runs", head_sha=commit)
        return [job for run in runs if run.get("conclusion") in _FAILURES for job in await self.failed_jobs(run["id"])]

    async def _failed_check_runs(self, commit: str) -> list[FailedCheck]:
        return [
            FailedCheck(
                f"check:{run['id']}",
                run["name"],
                "\n".join(filter(None, [(run.get("output") or {}).get(key) for key in ("title", "summary", "text")])),
                run["id"] if (run.get("app") or {}).get("slug") == "github-actions" else None,
            )
            for run in await self._api.all(f"{self._path}/commits/{commit}/check-runs", "check_runs")
            if run.get("conclusion") in _FAILURES
        ]

    async def failed_jobs(self, run: int) -> Sequence[FailedCheck]:
        jobs = await self._api.all(f"{self._path}/actions/runs/{run}/jobs", "jobs")
        return [
            FailedCheck(f"check:{job['id']}", job["name"], "", job["id"])
            for job in jobs
            if job.get("conclusion") in _FAILURES
        ]

    async def log(self, job: int) -> str:
        try:
            return await self._api.text_end(f"{self._path}/actions/jobs/{job}/logs")
        except ForgeError as error:
            # Logs expire, and are served by another host, which a firewall may block.
            if error.wait:
                raise
            return ""

    def _parse_pull(self, pull: Any) -> Pull:
        merged = pull.get("merged") or pull.get("merged_at")
        # A fork that was deleted has no repository.
        source = (pull["head"].get("repo") or {}).get("full_name", "")
        return Pull(
            number=pull["number"],
            url=pull["html_url"],
            title=pull["title"],
            author=(pull.get("user") or {}).get("login", ""),
            state=PullState.MERGED if merged else PullState(pull["state"]),
            is_draft=bool(pull.get("draft")) or pull["title"].startswith(_DRAFT),
            head=pull["head"]["sha"],
            head_ref=f"refs/pull/{pull['number']}/head",
            base=pull["base"]["ref"],
            from_fork=source.lower() != (pull["base"].get("repo") or {}).get("full_name", self.repository).lower(),
            conflicts=pull.get("mergeable") is False,
        )


async def _if_readable(checks: Awaitable[list[FailedCheck]]) -> list[FailedCheck] | None:
    """Returns the checks, or None if the token may not read them."""
    try:
        return await checks
    except GitHubRefusal as refusal:
        if refusal.status not in (403, 404):
            raise
        return None


def _remark(kind: str, item: Any) -> Remark:
    line = item.get("line") or item.get("original_line")
    place = item.get("path") or ""
    if place and line:
        place += f", line {line}"
    return Remark(f"{kind}:{item['id']}", item["user"]["login"], item["body"], place)
