"""Analyzes the programs that act on the machine itself."""

from hub.core.toolcalls import EffectKind
from hub.execution.shell_analysis.paths import PathAccess
from hub.execution.shell_analysis.programs.invocation import Invocation, by_program_name
from hub.execution.shell_analysis.programs.options import parse_options

_ASKS_FOR_HELP = {"--help", "--version", "-V"}


def _administer(call: Invocation) -> None:
    call.record(EffectKind.OUTSIDE, f"runs {call.name}, which acts on the machine")
    call.check_possible_paths(*call.args)


def _format_disk(call: Invocation) -> None:
    call.record_command()
    options = parse_options(call.args, "-t --type -L -b")
    if call.name == "wipefs":
        only_reads = not options.has("-a --all -o --offset") or options.has("-n --no-act")
    else:
        only_reads = not call.name.startswith("mk") and (options.has("-l --list -p --print") or "print" in call.args)
    call.record_access(PathAccess.LIST if only_reads else PathAccess.WRITE, *options.operands)


def _erase_volume(call: Invocation) -> None:
    has_erasing_argument = any(arg.lower().startswith(("erase", "zero", "luksformat")) for arg in call.args)
    if call.name.endswith("remove") or has_erasing_argument:
        call.record(EffectKind.FORBIDDEN, "erases a disk")
    _administer(call)


def _maintain_disk(call: Invocation) -> None:
    erases = any(arg in ("-w", "format", "sanitize") or arg.startswith("--security-erase") for arg in call.args)
    call.record_access(PathAccess.WRITE if erases else PathAccess.LIST, *parse_options(call.args).operands)
    call.record_command()


def _power(call: Invocation) -> None:
    if call.name in ("systemctl", "init", "telinit"):
        stops = bool({"poweroff", "reboot", "halt", "kexec", "0", "6"} & set(call.args[:2]))
    else:
        stops = not (_ASKS_FOR_HELP | {"-c"}) & set(call.args)
    if stops:
        call.record(EffectKind.FORBIDDEN, "shuts the machine down")
    _administer(call)


def _kill(call: Invocation) -> None:
    call.record_command()
    if "-1" in call.args[1:]:
        call.record(EffectKind.FORBIDDEN, "kills every process of the user")


def _remove_user(call: Invocation) -> None:
    if parse_options(call.args).has("-r --remove --remove-home"):
        call.record(EffectKind.FORBIDDEN, "deletes a user's home")
    _administer(call)


def _gpg(call: Invocation) -> None:
    if any(arg.startswith("--export-secret") for arg in call.args):
        call.record(EffectKind.FORBIDDEN, "exports the user's keys")
    _administer(call)


PROGRAMS = by_program_name(
    {
        "mkfs mke2fs mkswap mkdosfs mkntfs wipefs blkdiscard fdisk sfdisk gdisk sgdisk cfdisk parted": _format_disk,
        "diskutil cryptsetup lvremove vgremove pvremove": _erase_volume,
        "shutdown reboot halt poweroff init telinit systemctl": _power,
        "badblocks hdparm nvme": _maintain_disk,
        "kill": _kill,
        "userdel deluser": _remove_user,
        "gpg gpg2": _gpg,
        "apt apt-get dnf yum apk pacman zypper brew snap mount umount swapoff service launchctl crontab at iptables "
        "nft ufw sysctl modprobe useradd usermod passwd chsh visudo ssh-add security defaults locate": _administer,
    }
)
