"""`!undo`: puts a thread's files and branch back as they were before its last change."""

from dataclasses import asdict

from hub.core.errors import InputError
from hub.core.markup import counted, literal, shorten
from hub.core.redaction import Redactor
from hub.core.turns import Asker
from hub.engine.turns.checkouts import Checkouts, as_checkout, save_point, update_checkout
from hub.engine.turns.kinds import UNDO_TURN, UndoPayload
from hub.engine.turns.outcome import COMPLETED, Outcome, Reason, failed, stopped
from hub.engine.turns.prompter import Prompter
from hub.engine.turns.queue import TurnQueue
from hub.engine.turns.run import TurnRun
from hub.engine.turns.saves import Saves, list_of_names
from hub.engine.turns.sessions import Sessions
from hub.execution.runner.checkouts import SavePoint
from hub.execution.runner.protocol import Runner
from hub.store.models import Save

MOST_STEPS = 20
_NOTHING = "No turn here has changed a file, so there is nothing to undo."


class UndoCommand:
    """Handles `!undo`. An undo is a turn, so it never runs while the agent writes, and it can itself be undone."""

    def __init__(
        self,
        sessions: Sessions,
        checkouts: Checkouts,
        saves: Saves,
        queue: TurnQueue,
        prompter: Prompter,
        runner: Runner,
        redactor: Redactor,
    ) -> None:
        self._sessions = sessions
        self._checkouts = checkouts
        self._saves = saves
        self._queue = queue
        self._prompter = prompter
        self._runner = runner
        self._redactor = redactor

    async def command(self, asker: Asker, arguments: str) -> str | None:
        word = arguments.lower() or "1"
        if word != "list" and word not in map(str, range(1, MOST_STEPS + 1)):
            raise InputError(f"Write `!undo`, `!undo list`, or a count up to {MOST_STEPS}, as in `!undo 2`.")
        if not (session := await self._sessions.current(asker.address)):
            return _NOTHING
        if word == "list":
            return await self._list(session.checkout_id)
        work = UNDO_TURN.of(UndoPayload(steps=int(word)))
        await self._queue.submit(session, asker, f"!undo {arguments}".strip(), work=work)
        return None

    async def _list(self, checkout_id: str) -> str:
        saves = await Save.filter(checkout=checkout_id).select_related("turn").order_by("-id").limit(MOST_STEPS)
        if not saves:
            return _NOTHING
        lines = [f"{number}. {self._quoted_request(save)}" for number, save in enumerate(saves, 1)]
        return "\n".join(["These changed files, the latest first. `!undo 2` takes back the first two.", *lines])

    async def perform(self, run: TurnRun) -> Outcome:
        """Handles the undo turn: reverts the latest saves one by one, saves the result, and reports it."""
        row = run.session.checkout
        steps = UNDO_TURN.payload(run.turn).steps
        await self._saves.save_overdue(row)
        earlier = Save.filter(checkout=row.id).exclude(turn_id=run.turn.id).select_related("turn")
        saves = await earlier.order_by("-id").limit(steps)
        if not saves:
            run.message.say(_NOTHING)
            return COMPLETED
        if len(saves) < steps:
            return stopped(Reason.ERROR, f"Only {counted(len(saves), 'turn')} changed files here. See `!undo list`.")
        await self._prompter.prepare(run)
        run.message.set_activity("Undoing")
        await self._save_present(run)
        run.unsaved = True
        changed: set[str] = set()
        skipped: set[str] = set()
        notes: list[str] = []
        for save in saves:
            undone = await self._runner.undo(as_checkout(row), SavePoint(**save.before), SavePoint(**save.after))
            changed.update(undone.changed)
            skipped.update(undone.skipped)
            notes += [note for note in undone.notes if note not in notes]
        await self._saves.save(run)
        if run.save_problem:
            return failed(Reason.ERROR, "The files are put back, and the branch follows once they are saved.")
        if run.snapshot:
            await update_checkout(row, base_commit=run.snapshot.base)
        report = self._report(saves[-1], sorted(changed), sorted(skipped), notes)
        await update_checkout(row, notice=report)
        run.message.say(report)
        return COMPLETED

    async def _save_present(self, run: TurnRun) -> None:
        """Stores where a later `!undo` returns to. After a crash that is stored already, and the files may be mixed."""
        row = run.session.checkout
        run.has_saved_before = True
        if await Save.exists(turn_id=run.turn.id):
            return
        if row.branch:
            snapshot = await self._checkouts.save(row)
            for note in snapshot.notes if snapshot else ():
                run.message.note(note)
        elif saved := await self._runner.save_folder(as_checkout(row)):
            await self._checkouts.store(row, SavePoint(files=saved.files), None)
        point = asdict(save_point(row))
        await Save.create(turn_id=run.turn.id, checkout=row.id, before=point, after=point)

    def _report(self, oldest: Save, changed: list[str], skipped: list[str], notes: list[str]) -> str:
        lines = [f"Undone. The work is back as it was before {self._quoted_request(oldest)}."]
        if skipped or notes:
            lines = [f"Undone in part, back to before {self._quoted_request(oldest)}.", *notes]
        if skipped:
            lines.append(f"Left alone, as they have changed since or were not saved: {list_of_names(skipped)}.")
        if changed:
            lines.append(f"This changed {list_of_names(changed)}.")
        lines.append("`!undo` again takes this back, and `!undo list` shows earlier turns.")
        return " ".join(lines)

    def _quoted_request(self, save: Save) -> str:
        return f"“{literal(shorten(self._redactor.mask(save.turn.prompt), 80))}”"
