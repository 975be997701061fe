"""Analyzes developers' tools, whose subcommands may publish, install outside the workspace or run another program."""

import re

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.paths import PathAccess
from hub.execution.shell_analysis.placeholders import UNKNOWN
from hub.execution.shell_analysis.programs.dispatch import dispatch
from hub.execution.shell_analysis.programs.invocation import Invocation, by_program_name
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
_VALUE_OPTIONS = (
    "--prefix -C --dir --cwd --filter -w --workspace --registry -R --repo -n --namespace --context --profile --region "
    "--project --directory --with --python --group --extra --package --tag --access --otp"
)
_TEXT_OPTIONS = "-m --message -t --title -b --body --notes -k --grep --testNamePattern --jq -e --entrypoint --workdir"


def _tool(call: Invocation) -> None:
    call.record_command()
    options = parse_options(call.args, _VALUE_OPTIONS)
    words = [word for word in options.operands if not word.startswith("+")]
    call.record_unwrapped([call.name, *words])
    if words and words[0] == _RUNS_ANOTHER.get(call.name):
        rest = call.args[call.args.index(words[0]) + 1 :]
        dispatch(call, parse_options(rest, f"{_VALUE_OPTIONS} -p", stop_at_operand=True).operands)
        call.check_possible_paths(*options.values(_VALUE_OPTIONS))
        return
    if words and words[0].startswith(UNKNOWN):
        call.record_unresolved(f"gives {call.name} a subcommand that cannot be told without running it")
    pattern = _PUBLISHES.get(call.name)
    if (
        pattern and pattern.match(" ".join(words[:12])) and "--dry-run" not in call.args
    ) or _publishes_without_subcommand(call, words):
        call.record(EffectKind.PUBLISH, f"publishes or deploys with {call.name}")
    if call.name in ("npm", "pnpm", "yarn", "bun", "pip") and (
        options.has("-g") or {"--global", "--user"} & {*call.args}
    ):
        call.record(EffectKind.OUTSIDE, "acts on packages outside the workspace")
    if call.name in ("docker", "podman"):
        mounts = parse_options(call.args, "-v --volume").values("-v --volume")
        call.record_access(
            PathAccess.READ_TREE, *(mount.partition(":")[0] for mount in mounts if re.match(r"[/.].*:", mount))
        )
    if call.name not in ("docker", "podman", "docker-compose", "kubectl") or not {"run", "exec"} & set(words[:2]):
        _check_path_arguments(call)


def _publishes_without_subcommand(call: Invocation, words: list[str]) -> bool:
    """Says whether the call publishes through an option or by default, and not through a subcommand."""
    if call.name in ("gh", "glab") and words[:1] == ["api"]:
        options = parse_options(call.args, "-X --method -f -F --field --raw-field --input")
        methods = [method.upper() for method in options.values("-X --method")]
        return methods != ["GET"] and options.has("-X --method -f -F --field --raw-field --input")
    return "--push" in call.args or (call.name == "vercel" and not words and "--version" not in call.args)


def _check_path_arguments(call: Invocation) -> None:
    """Checks the arguments as possible paths, except the values of options that take prose or a pattern."""
    texts = (
        set(parse_options(call.args, _TEXT_OPTIONS).values(_TEXT_OPTIONS)) if call.name not in ("pip", "uv") else set()
    )
    call.check_possible_paths(
        *(arg for arg in call.args if arg not in texts and arg.partition("=")[2] not in texts - {""})
    )


def _test_runner(call: Invocation) -> None:
    call.record_command()
    _check_path_arguments(call)


PROGRAMS = dict.fromkeys((*_PUBLISHES, *_RUNS_ANOTHER, "pip"), _tool) | by_program_name(
    {"pytest jest vitest mocha": _test_runner}
)
