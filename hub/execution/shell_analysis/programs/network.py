"""Analyzes the programs that talk to other machines."""

import re

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.paths import PathAccess
from hub.execution.shell_analysis.programs.files import REMOTE_PATH
from hub.execution.shell_analysis.programs.invocation import Invocation, by_program_name
from hub.execution.shell_analysis.programs.options import parse_options

_LOOPBACK = re.compile(
    r"(https?://)?(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\]|(?=:))(:[\d\ufdd0\ufdd1]*)?([/?].*)?", re.DOTALL
)
_CURL_DATA = "-d --data --data-binary --data-ascii --data-urlencode --json -F --form"
_CURL_SENDS = f"{_CURL_DATA} --data-raw --form-string -T --upload-file"
_CURL_WRITES = "-o --output --output-dir -D --dump-header -c --cookie-jar --trace --trace-ascii --stderr"
_CURL_READS = "-T --upload-file -K --config --key -E --cert --netrc-file --unix-socket"
_CURL_REROUTES = "-x --proxy --resolve --connect-to"
_CURL_TEXT = (
    "-X --request -H --header -u --user -A --user-agent -e --referer -w --write-out -m --max-time -b --cookie --url "
    "--connect-timeout --retry --retry-delay --retry-max-time -r --range --cacert --max-redirs --noproxy"
)
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


def _record_upload(call: Invocation, addresses: list[str]) -> None:
    """Records that data leaves the machine, unless every address is known to be a loopback one."""
    if not addresses or not all(map(_LOOPBACK.fullmatch, addresses)):
        call.record(EffectKind.PUBLISH, f"sends data to another machine with {call.name}")


def _curl(call: Invocation) -> None:
    value_options = f"{_CURL_SENDS} {_CURL_WRITES} {_CURL_READS} {_CURL_REROUTES} {_CURL_TEXT}"
    options = parse_options(call.args, value_options, flags="--head --netrc")
    urls = options.operands + options.values("--url")
    call.record_command()
    call.record_access(PathAccess.WRITE, *options.values(_CURL_WRITES))
    call.record_access(PathAccess.READ, *options.values(_CURL_READS))
    for data in options.values(f"{_CURL_DATA} -H --header"):
        if file := re.match(r"(?:[\w-]*=?@|[\w-]+=<)([^;]+)", data):
            call.record_access(PathAccess.READ, re.sub("^~(?=/)", lambda _: call.scope.value("HOME"), file[1]))
    call.record_access(
        PathAccess.READ, *(re.sub(r"(?i)^file:(//[^/]*)?", "", url) for url in urls if url.lower().startswith("file:"))
    )
    changes = any(method.upper() not in _SAFE_METHODS for method in options.values("-X --request"))
    if changes or options.has(f"{_CURL_SENDS} -K --config"):
        _record_upload(call, urls + options.values(_CURL_REROUTES))


def _wget(call: Invocation) -> None:
    writes = "-O --output-document -o --output-file -a -P --directory-prefix"
    reads = "--post-file --body-file -i"
    options = parse_options(call.args, f"{writes} {reads} --post-data --body-data --method --header -T -t -U")
    call.record_command()
    call.record_access(PathAccess.WRITE, *options.values(writes))
    call.record_access(PathAccess.READ, *options.values(reads))
    if options.has("--post-file --body-file --post-data --body-data --method"):
        _record_upload(call, options.operands)


def _httpie(call: Invocation) -> None:
    call.record_command()
    words = parse_options(call.args, "-a --auth -o --output").operands
    method = words.pop(0) if words and words[0].isupper() and words[0].isalpha() else "GET"
    call.check_possible_paths(*call.args, *(word.partition("@")[2] for word in words[1:]))
    if method not in _SAFE_METHODS or call.stdin or any(re.search(r"(?<!=)=(?!=)|@", word) for word in words[1:]):
        _record_upload(call, words[:1])


def _connect(call: Invocation) -> None:
    call.record_command()
    options = parse_options(call.args, "-w -p -e -c -q")
    call.check_possible_paths(*call.args)
    if not options.has("-z"):
        _record_upload(call, options.operands[:1])


def _ssh(call: Invocation) -> None:
    call.record(EffectKind.PUBLISH, "acts on another machine")


def _transfer(call: Invocation) -> None:
    value_options = "-i -P -o -F -J -S" if call.name == "scp" else "-e --rsh --exclude --include -f --filter"
    options = parse_options(call.args, value_options)
    sources = options.operands[:-1]
    targets = options.operands[-1:]
    call.record_command()
    call.record_access(PathAccess.READ_TREE, *(name for name in sources if not REMOTE_PATH.match(name)))
    if any(map(REMOTE_PATH.match, targets)):
        _record_upload(call, [])
    else:
        deletes = any(name.startswith("--del") for name, _ in options.given)
        call.record_access(PathAccess.DELETE if deletes else PathAccess.WRITE, *targets)


def _mail(call: Invocation) -> None:
    _record_upload(call, [])
    call.check_possible_paths(*call.args)


PROGRAMS = by_program_name(
    {
        "curl": _curl,
        "wget": _wget,
        "http https xh": _httpie,
        "nc ncat netcat telnet socat": _connect,
        "ssh mosh ssh-copy-id": _ssh,
        "scp rsync": _transfer,
        "sftp ftp lftp mail mailx sendmail mutt ngrok": _mail,
    }
)
