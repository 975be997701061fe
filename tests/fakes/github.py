"""One repository, `acme/shop`, on a loopback GitHub Enterprise, after the REST docs. A bare repository backs it."""

import asyncio
import hashlib
import itertools
import re
import subprocess
import time
from collections import defaultdict
from pathlib import Path

from aiohttp import web

from tests.kit.repos import commit, git

TOKEN = "the-operators-github-token"
REPOSITORY = "acme/shop"
_ROOT = f"/api/v3/repos/{REPOSITORY}"


class Refusal(Exception):
    def __init__(self, status, message, *errors, headers=None):
        self.status, self.headers = status, headers or {}
        self.body = {"message": message} | ({"errors": [{"message": each} for each in errors]} if errors else {})


def _invalid(reason):
    return Refusal(422, "Validation Failed", reason)


def _user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


class FakeGitHub:
    def __init__(self, folder, source):
        self.remote, self._elsewhere = Path(folder, "shop.git"), Path(folder, "elsewhere")
        git(folder, "clone", "--quiet", "--bare", source, self.remote)
        git(folder, "clone", "--quiet", self.remote, self._elsewhere)
        self.pulls, self.statuses, self.checks = {}, defaultdict(list), []
        self.permissions = {"operator": "admin", "maya": "write", "reader": "read"}
        self.has_drafts = True
        self.forbidden = None
        """A pattern of the paths for which the token lacks the permission."""
        self.remaining, self.reset, self.retry_after = 5000, time.time() + 3600, None
        self.requests, self.violations = [], []
        """Each request is its method, path and status."""
        self.before_opening = None
        """Awaited when a pull request is about to be opened."""
        self._remarks, self._ids, self._servers = defaultdict(list), itertools.count(100), []

    async def __aenter__(self):
        api, storage = web.Application(middlewares=[self._guard]), web.Application()
        pull, sha = r"/pulls/{number:\d+}", "/commits/{sha}"
        api.add_routes(
            [
                web.get(_ROOT + "/pulls", self._list),
                web.post(_ROOT + "/pulls", self._create),
                web.get(_ROOT + pull, self._get),
                web.patch(_ROOT + pull, self._update),
                web.get(_ROOT + r"/{of:pulls|issues}/{number:\d+}/{what:reviews|comments}", self._list_remarks),
                web.get(_ROOT + "/collaborators/{login}/permission", self._permission),
                web.post(_ROOT + "/statuses/{sha}", self._set_status),
                web.get(_ROOT + sha + "/status", self._combined_status),
                web.get(_ROOT + sha + "/check-runs", self._check_runs),
                web.get(_ROOT + "/actions/runs", self._runs),
                web.get(_ROOT + r"/actions/runs/{run:\d+}/jobs", self._jobs),
                web.get(_ROOT + r"/actions/jobs/{job:\d+}/logs", self._to_log),
                web.post("/api/graphql", self._graphql),
            ]
        )
        storage.add_routes([web.get(r"/{job:\d+}", self._log)])
        self.url, self._storage = await self._serve(api), await self._serve(storage)
        self.api_url = f"{self.url}/api/v3"
        return self

    async def __aexit__(self, *_):
        for server in self._servers:
            await server.cleanup()

    # What people and CI do.

    def push(self, branch, files, onto=None, to=None):
        """Someone else's commit."""
        git(self._elsewhere, "fetch", "--quiet", "origin", onto or branch)
        git(self._elsewhere, "checkout", "--quiet", "--detach", "FETCH_HEAD")
        sha = commit(self._elsewhere, files, "Someone else's change")
        git(self._elsewhere, "push", "--quiet", "origin", f"HEAD:{to or f'refs/heads/{branch}'}")
        return sha

    def propose(self, files, author="maya", fork=False):
        number = len(self.pulls) + 1
        self.push(f"topic-{number}", files, "main", f"refs/pull/{number}/head" if fork else None)
        self._open({"head": f"topic-{number}", "base": "main", "title": "A change"}, author, fork)
        return number

    def comment(self, number, author, body):
        self._remark("issues", number, "comments", author, body, "created_at")

    def review(self, number, author, body, state="CHANGES_REQUESTED", lines=()):
        review = self._remark("pulls", number, "reviews", author, body, "submitted_at", state=state)
        for path, line, text in lines:
            place = {"path": path, "line": line, "pull_request_review_id": review["id"]}
            self._remark("pulls", number, "comments", author, text, "created_at", **place)

    def run_check(self, sha, name, log, conclusion="failure"):
        """A job of Actions, which is also a check run. Gives the id of its workflow run."""
        self.checks.append(
            {"id": next(self._ids), "run_id": next(self._ids), "head_sha": sha, "name": name, "log": log}
            | {"status": "completed", "conclusion": conclusion, "app": {"slug": "github-actions"}}
            | {"output": {"title": None, "summary": None, "text": None}}
        )
        return self.checks[-1]["run_id"]

    def merge(self, number):
        git(self.remote, "update-ref", "refs/heads/main", self.head(number), git(self.remote, "rev-parse", "main"))
        self.pulls[number] |= {"state": "closed", "merged_at": "2027-01-04T09:00:00Z"}

    def head(self, number):
        """As on GitHub, the pull request's own ref follows its branch for as long as it is open."""
        pull, ref = self.pulls[number], f"refs/pull/{number}/head"
        if pull["state"] == "open" and not pull["fork"]:
            tip = self._tip(f"refs/heads/{pull['head']}")
            if tip != self._tip(ref):
                git(self.remote, "update-ref", ref, tip)
        return self._tip(ref)

    def proof_on(self, sha):
        return [status["state"] for status in self.statuses[sha] if status["context"] == "nightdesk/proof"]

    # The server.

    async def _serve(self, app):
        self._servers.append(server := web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True))
        await server.setup()
        await web.TCPSite(server, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{server.addresses[0][1]}"

    @web.middleware
    async def _guard(self, request, handler):
        try:
            self._admit(request)
            response = await handler(request)
        except Refusal as refusal:
            response = web.json_response(refusal.body, status=refusal.status, headers=refusal.headers)
        except web.HTTPException:
            self.violations.append(f"There is no {request.method} {request.path}.")
            response = web.json_response({"message": "Not Found"}, status=404)
        if request.method == "GET" and response.status == 200:
            tag = response.headers["ETag"] = f'W/"{hashlib.sha256(response.body).hexdigest()}"'
            if request.headers.get("If-None-Match") == tag:
                response = web.Response(status=304, headers={"ETag": tag})
        self.remaining = max(0, self.remaining - (response.status != 304))
        response.headers.update(
            {"x-ratelimit-remaining": str(self.remaining), "x-ratelimit-reset": f"{self.reset:.0f}"}
        )
        self.requests.append((request.method, request.path.removeprefix(_ROOT), response.status))
        return response

    def _admit(self, request):
        if not request.headers.get("User-Agent"):
            raise Refusal(403, "Request forbidden by administrative rules.")
        if request.headers.get("Authorization") not in (f"Bearer {TOKEN}", f"token {TOKEN}"):
            raise Refusal(401, "Bad credentials")
        if request.headers.get("X-GitHub-Api-Version", "2022-11-28") != "2022-11-28":
            raise Refusal(400, "The API version is not supported.")
        if not self.remaining:
            raise Refusal(403, "API rate limit exceeded for user ID 1.")
        if self.retry_after is not None:
            headers = {"retry-after": str(self.retry_after)} if self.retry_after else {}
            raise Refusal(403, "You have exceeded a secondary rate limit.", headers=headers)
        if self.forbidden and re.search(self.forbidden, request.path):
            raise Refusal(403, "Resource not accessible by personal access token")

    def _paged(self, request, items, key=None):
        size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        shown, last = items[(page - 1) * size : page * size], max(1, -(-len(items) // size))
        links = {"prev": page - 1, "first": 1} if page > 1 else {}
        links |= {"next": page + 1, "last": last} if page < last else {}
        header = ", ".join(f'<{request.url.update_query(page=to)}>; rel="{rel}"' for rel, to in links.items())
        body = {"total_count": len(items), key: shown} if key else shown
        return web.json_response(body, headers={"Link": header} if header else {})

    def _tip(self, ref):
        """The clone packs only refs that it starts with, so a loose one is the newer."""
        loose = self.remote / ref
        return loose.read_text().strip() if loose.is_file() else git(self.remote, "for-each-ref", ref)[:40]

    def _number(self, request):
        if (number := int(request.match_info["number"])) not in self.pulls:
            raise Refusal(404, "Not Found")
        return number

    def _open(self, wanted, author, fork=False):
        number = len(self.pulls) + 1
        self.pulls[number] = {"state": "open", "draft": False, "body": None, "merged_at": None} | wanted
        self.pulls[number] |= {"author": author, "fork": fork}
        return self._shown(number)

    def _shown(self, number):
        pull = self.pulls[number]
        source = f"{pull['author']}/shop" if pull["fork"] else REPOSITORY
        return {key: pull[key] for key in ("state", "title", "body", "draft", "merged_at")} | {
            "number": number,
            "node_id": f"PR_{number}",
            "html_url": f"{self.url}/{REPOSITORY}/pull/{number}",
            "user": _user(pull["author"]),
            "head": {"ref": pull["head"], "sha": self.head(number), "repo": {"full_name": source}},
            "base": {"ref": pull["base"], "repo": {"full_name": REPOSITORY}},
        }

    def _remark(self, of, number, what, author, body, when, **more):
        remark = {"id": (serial := next(self._ids)), "user": _user(author), "body": body} | more
        remark[when] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_800_000_000 + serial))
        self._remarks[of, number, what].append(remark)
        return remark

    async def _list(self, request):
        state, (owner, _, branch) = request.query.get("state", "open"), request.query.get("head", "").partition(":")
        found = [
            self._shown(number) for number, pull in reversed(self.pulls.items()) if state in ("all", pull["state"])
        ]
        wanted = {"ref": branch, "repo": {"full_name": f"{owner}/shop"}}
        return self._paged(request, [each for each in found if not branch or wanted.items() <= each["head"].items()])

    async def _create(self, request):
        wanted = await request.json()
        if self.before_opening:
            await self.before_opening()
        head, base = (self._tip(f"refs/heads/{wanted.get(end)}") for end in ("head", "base"))
        if not (head and base and 0 < len(wanted.get("title", "")) <= 256 and len(wanted.get("body", "")) <= 65536):
            raise _invalid("A field is missing or invalid.")
        if any((pull["state"], pull["head"]) == ("open", wanted["head"]) for pull in self.pulls.values()):
            raise _invalid(f"A pull request already exists for acme:{wanted['head']}.")
        if not git(self.remote, "rev-list", f"{base}..{head}"):
            raise _invalid(f"No commits between {wanted['base']} and {wanted['head']}")
        if wanted.get("draft") and not self.has_drafts:
            raise _invalid("Draft pull requests are not supported in this repository.")
        return web.json_response(self._open(wanted, "operator"), status=201)

    async def _get(self, request):
        """Whether it can be merged is worked out on demand, and is null until then."""
        pull = self.pulls[number := self._number(request)]
        ends = (self._tip(f"refs/heads/{pull['base']}"), self.head(number))
        mergeable = pull.setdefault("merges", {}).get(ends)
        if mergeable is None:
            merging = await asyncio.create_subprocess_exec(
                "git", "merge-tree", "--write-tree", *ends, cwd=self.remote, stdout=subprocess.DEVNULL
            )
            pull["merges"][ends] = await merging.wait() == 0
        return web.json_response(self._shown(number) | {"merged": bool(pull["merged_at"]), "mergeable": mergeable})

    async def _update(self, request):
        """`draft` is not among the fields that this takes."""
        number, wanted = self._number(request), await request.json()
        self.pulls[number] |= {key: wanted[key] for key in ("title", "body", "state", "base") if key in wanted}
        return web.json_response(self._shown(number))

    async def _graphql(self, request):
        asked = await request.json()
        found = re.search(r"\(\$(\w+): ID!\) \{ (\w+)\(input: \{pullRequestId: \$\1\}\) \{ \w+ \} \}", asked["query"])
        draft = {"convertPullRequestToDraft": True, "markPullRequestReadyForReview": False}.get(found and found[2])
        if draft is None or not self.has_drafts:
            return web.json_response({"data": None, "errors": [{"message": "That cannot be done."}]})
        self.pulls[int(asked["variables"][found[1]].removeprefix("PR_"))]["draft"] = draft
        return web.json_response({"data": {found[2]: {"clientMutationId": None}}})

    async def _list_remarks(self, request):
        of, what = request.match_info["of"], request.match_info["what"]
        return self._paged(request, self._remarks[of, self._number(request), what])

    async def _permission(self, request):
        login = request.match_info["login"]
        return web.json_response({"permission": self.permissions.get(login, "none"), "user": _user(login)})

    async def _set_status(self, request):
        sha, status = request.match_info["sha"], await request.json()
        description = status.get("description", "")
        if sha not in git(self.remote, "rev-list", "--all").split():
            raise Refusal(422, f"No commit found for SHA: {sha}")
        if status.get("state") not in ("error", "failure", "pending", "success"):
            raise _invalid("state is not included in the list")
        if len(description) > 140 or max(description, default="") > "\uffff":
            raise _invalid("description is too long, or holds 4-byte Unicode")
        self.statuses[sha].append({"id": next(self._ids), "context": "default"} | status)
        return web.json_response(self.statuses[sha][-1], status=201)

    async def _combined_status(self, request):
        latest = {status["context"]: status for status in self.statuses[request.match_info["sha"]]}
        return self._paged(request, list(latest.values()), "statuses")

    def _checks(self, key, value):
        return [{name: each[name] for name in each if name != "log"} for each in self.checks if each[key] == value]

    async def _check_runs(self, request):
        return self._paged(request, self._checks("head_sha", request.match_info["sha"]), "check_runs")

    async def _runs(self, request):
        jobs = self._checks("head_sha", request.query.get("head_sha"))
        runs = [{"id": job["run_id"], "conclusion": job["conclusion"]} for job in jobs]
        return self._paged(request, runs, "workflow_runs")

    async def _jobs(self, request):
        return self._paged(request, self._checks("run_id", int(request.match_info["run"])), "jobs")

    async def _to_log(self, request):
        return web.Response(status=302, headers={"Location": f"{self._storage}/{request.match_info['job']}"})

    async def _log(self, request):
        if "Authorization" in request.headers:
            self.violations.append("The token was sent to the host of the logs.")
        log = next(check["log"] for check in self.checks if check["id"] == int(request.match_info["job"]))
        return web.Response(text="\ufeff" + "".join(f"2027-01-04T09:00:00.1234567Z {line}\r\n" for line in log))
