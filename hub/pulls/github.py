"""One GitHub repository, as a `Forge`."""

import logging
import re
from collections.abc import Sequence
from typing import Any

from hub.proof.report import Verdict
from hub.pulls.forge import STATUS_NAME, FailedCheck, ForgeError, Pull, PullState, Remark
from hub.pulls.github_http import GitHubApi, Refused

log = logging.getLogger(__name__)

_STATES = {Verdict.PASSED: "success", Verdict.FAILED: "failure", Verdict.BLOCKED: "error", Verdict.UNKNOWN: "pending"}
_FAILURES = ("failure", "timed_out", "error")
_LONGEST_BODY = 60_000


def repository_in(url: str, host: str) -> str | None:
    """`owner/name`, if the remote is on that host."""
    found = re.fullmatch(
        r"(?:\w+://)?(?:[^@/]+@)?(?:ssh\.|www\.)?([^:/]+)(?::\d+(?=/))?[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?", url
    )
    return found[2] if found and found[1].lower() == host else None


class GitHub:
    def __init__(self, api: GitHubApi, repository: str) -> None:
        self._api, self.repository, self._path = api, repository, f"repos/{repository}"

    def number_in(self, link: str) -> int | None:
        found = re.search(rf"/{re.escape(self.repository)}/pull/([0-9]{{1,9}})\b", link, re.IGNORECASE)
        return int(found[1]) if found else None

    async def get(self, number: int) -> Pull:
        return self._pull(await self._api.get(f"{self._path}/pulls/{number}"))

    async def propose(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        """A title that people have since changed is left alone."""
        pulls, body = self._api.root / self._path / "pulls", body[:_LONGEST_BODY]
        owner = self.repository.partition("/")[0]
        listed = await self._api.all(f"{self._path}/pulls", state="open", head=f"{owner}:{branch}")
        if ours := next(
            (each for each in listed if each["head"]["ref"] == branch and not self._pull(each).from_fork), None
        ):
            updated = await self._api.send("PATCH", pulls / str(ours["number"]), {"body": body})
            if bool(updated.get("draft")) != draft and await self._set_draft(updated["node_id"], draft):
                updated["draft"] = draft
            return self._pull(updated)
        wanted = {"head": branch, "base": base, "title": title, "body": body}
        try:
            return self._pull(await self._api.send("POST", pulls, wanted | {"draft": draft}))
        except Refused as refusal:
            # Some plans have no drafts in private repositories.
            if not (draft and refusal.status == 422 and "draft" in str(refusal).lower()):
                raise
        return self._pull(await self._api.send("POST", pulls, wanted | {"title": f"[Draft] {title}"}))

    async def _set_draft(self, node: str, draft: bool) -> bool:
        """REST cannot change that."""
        mutation = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
        query = f"mutation($id: ID!) {{ {mutation}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
        root = self._api.root
        url = (root.parent if root.name == "v3" else root) / "graphql"
        try:
            return not (await self._api.send("POST", url, {"query": query, "variables": {"id": node}})).get("errors")
        except ForgeError as error:
            log.warning("The draft state of a pull request was not changed: %s", error)
            return False

    async def set_status(self, commit: str, verdict: Verdict, description: str, link: str | None) -> None:
        status = {"state": _STATES[verdict], "context": STATUS_NAME, "description": description[:140]}
        await self._api.send(
            "POST", self._api.root / self._path / "statuses" / commit, status | ({"target_url": link} if link else {})
        )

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
        except Refused as refusal:
            if refusal.status == 404:
                return False
            raise
        return answer.get("permission") in ("admin", "maintain", "write")

    async def failed_checks(self, commit: str) -> Sequence[FailedCheck]:
        path = f"{self._path}/commits/{commit}"
        runs = [
            FailedCheck(
                f"check:{run['id']}",
                run["name"],
                "\n".join(filter(None, [(run.get("output") or {}).get(key) for key in ("title", "summary", "text")])),
                run["id"] if (run.get("app") or {}).get("slug") == "github-actions" else None,
            )
            for run in await self._api.all(f"{path}/check-runs", "check_runs")
            if run.get("conclusion") in _FAILURES
        ]
        statuses = [
            FailedCheck(f"status:{status['id']}", status["context"], status.get("description") or "")
            for status in await self._api.all(f"{path}/status", "statuses")
            if status["state"] in _FAILURES and status["context"] != STATUS_NAME
        ]
        return [*runs, *statuses]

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
        except Refused:
            return ""

    def _pull(self, pull: Any) -> Pull:
        merged = pull.get("merged") or pull.get("merged_at")
        # A fork that was deleted has no repository.
        source = (pull["head"].get("repo") or {}).get("full_name", "")
        return Pull(
            number=pull["number"],
            url=pull["html_url"],
            title=pull["title"],
            author=(pull.get("user") or {}).get("login", ""),
            state=PullState.MERGED if merged else PullState(pull["state"]),
            is_draft=bool(pull.get("draft")),
            head=pull["head"]["sha"],
            head_ref=f"refs/pull/{pull['number']}/head",
            base=pull["base"]["ref"],
            from_fork=source.lower() != (pull["base"].get("repo") or {}).get("full_name", self.repository).lower(),
            conflicts=pull.get("mergeable") is False,
        )


def _remark(kind: str, item: Any) -> Remark:
    line = item.get("line") or item.get("original_line")
    place = f"{item['path']}{f', line {line}' if line else ''}" if item.get("path") else ""
    return Remark(f"{kind}:{item['id']}", item["user"]["login"], item["body"], place)
