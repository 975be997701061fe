"""Records why the clean-up left an idle checkout on disk, in a file that `doctor` reads. All calls here block."""

from contextlib import suppress

from hub.execution.runner.checkouts import Checkout, RetireResult
from hub.settings.home import Home

SUFFIX = ".kept"


def note_reason(home: Home, checkout: Checkout, retirement: RetireResult) -> None:
    if retirement.removed:
        forget_reason(home, checkout.id)
        return
    with suppress(OSError):
        (home.checkouts / f"{checkout.id}{SUFFIX}").write_text(f"Workspace {checkout.workspace}: {retirement.reason}")


def forget_reason(home: Home, checkout_id: str) -> None:
    (home.checkouts / f"{checkout_id}{SUFFIX}").unlink(missing_ok=True)


def reasons(home: Home) -> dict[str, str]:
    """Returns why each checkout was kept, by the checkout's id."""
    return {file.stem: file.read_text() for file in sorted(home.checkouts.glob(f"*{SUFFIX}"))}
