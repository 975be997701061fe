"""Developers' tools, some of whose subcommands publish, install outside the workspace or run another program."""

import re

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.marks import UNKNOWN
from hub.execution.shell_analysis.paths import PathAccess
from hub.execution.shell_analysis.programs.dispatch import dispatch
from hub.execution.shell_analysis.programs.invocation import Invocation, table
from hub.execution.shell_analysis.programs.options import parse_options

_PUBLISHING = {
    "npm pnpm yarn bun lerna": r"(npm |workspace \S+ )?(publish|unpublish|deprecate|dist-tag (add|rm)|owner (add|rm))",
    "uv poetry pdm hatch flit deno jsr changeset vsce ovsx semantic-release": "publish",
    "cargo": "publish|yank",
    "twine": "upload|register",
    "gem": "push|yank",
    "dotnet nuget": "(nuget )?push",
    "mvn mvnw gradle gradlew sbt": r"(\S+ )*(deploy|release:perform|publish(?!ToMavenLocal|Local)\w*)",
    "docker podman buildah docker-compose": "(image |manifest |compose )?push",
    "helm": "push|install|upgrade|uninstall|rollback|delete",
    "kubectl oc": "apply|create|delete|replace|patch|scale|rollout|cp|exec|set|edit|drain|run",
    "terraform tofu pulumi cdk": "apply|destroy|up|deploy|import",
    "gh glab": r"\S+ (create|merge|close|reopen|comment|edit|delete|upload|review|ready|fork|sync|set|add|run|rerun)",
    "aws": r"s3 (cp|sync|mv) (\S+ )+s3://\S*|s3 (rm|rb|mb)|\S+ (put|create|delete|update|terminate|deploy|publish)\S*",
    "gsutil gcloud az": r"(\S+ ){0,3}(deploy|create|delete|upload\S*|cp|rsync|rm|mv|submit)",
    "rclone": "copy|copyto|sync|move|delete|purge",
    "vercel netlify firebase fly flyctl wrangler serverless sls heroku": r"(\S+ )?(deploy|publish)",
    "hg svn": "push|commit|ci",
}
_PUBLISHES = {name: re.compile(f"({words})( |$)") for names, words in _PUBLISHING.items() for name in names.split()}
_RUNS_ANOTHER = {"uv": "run", "poetry": "run", "pdm": "run", "pipenv": "run", "pipx": "run", "bundle": "exec"}
_RUNS_ANOTHER |= dict.fromkeys(("npm", "pnpm", "yarn"), "exec")
_VALUED = (
    "--prefix -C --dir --cwd --filter -w --workspace --registry -R --repo -n --namespace --context --profile --region "
    "--project --directory --with --python --group --extra --package --tag --access --otp"
)
_TEXT = "-m --message -t --title -b --body --notes -k --grep --testNamePattern --jq -e --entrypoint --workdir"


def _tool(call: Invocation) -> None:
    call.runs()
    options = parse_options(call.args, _VALUED)
    words = [word for word in options.operands if not word.startswith("+")]
    call.known_as([call.name, *words])
    if words and words[0] == _RUNS_ANOTHER.get(call.name):
        rest = call.args[call.args.index(words[0]) + 1 :]
        dispatch(call, parse_options(rest, f"{_VALUED} -p", stop_at_operand=True).operands)
        call.mention(*options.values(_VALUED))
        return
    if words and words[0].startswith(UNKNOWN):
        call.unresolved(f"gives {call.name} a subcommand that cannot be told without running it")
    pattern = _PUBLISHES.get(call.name)
    if (pattern and pattern.match(" ".join(words[:12])) and "--dry-run" not in call.args) or _sends(call, words):
        call.note(EffectKind.PUBLISH, f"publishes or deploys with {call.name}")
    if call.name in ("npm", "pnpm", "yarn", "bun", "pip") and (
        options.has("-g") or {"--global", "--user"} & {*call.args}
    ):
        call.note(EffectKind.OUTSIDE, "acts on packages outside the workspace")
    if call.name in ("docker", "podman"):
        mounts = parse_options(call.args, "-v --volume").values("-v --volume")
        call.touch(PathAccess.READ_TREE, *(mount.partition(":")[0] for mount in mounts if re.match(r"[/.].*:", mount)))
    if call.name not in ("docker", "podman", "docker-compose", "kubectl") or not {"run", "exec"} & set(words[:2]):
        _mention_paths(call)


def _sends(call: Invocation, words: list[str]) -> bool:
    if call.name in ("gh", "glab") and words[:1] == ["api"]:
        options = parse_options(call.args, "-X --method -f -F --field --raw-field --input")
        methods = [method.upper() for method in options.values("-X --method")]
        return methods != ["GET"] and options.has("-X --method -f -F --field --raw-field --input")
    return "--push" in call.args or (call.name == "vercel" and not words and "--version" not in call.args)


def _mention_paths(call: Invocation) -> None:
    """Leaves out the values of options that take prose or a pattern."""
    texts = set(parse_options(call.args, _TEXT).values(_TEXT)) if call.name not in ("pip", "uv") else set()
    call.mention(*(arg for arg in call.args if arg not in texts and arg.partition("=")[2] not in texts - {""}))


def _test_runner(call: Invocation) -> None:
    call.runs()
    _mention_paths(call)


PROGRAMS = dict.fromkeys((*_PUBLISHES, *_RUNS_ANOTHER, "pip"), _tool) | table(
    {"pytest jest vitest mocha": _test_runner}
)
