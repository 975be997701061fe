// One gesture presses one button.
//
// A press changes the page, and another button may then stand in its place: the next approval's Allow, or Resume for
// Pause. So buttons are locked until a second after the press has done its work, or until the person moves on.

const LOCK_MS = 1000;
const NEARBY_PX = 24;

/**
 * A press by the keyboard has no point.
 * @typedef {{ point: { x: number, y: number } | null, timer?: number }} Press
 */

/**
 * The press that has locked the buttons, or null while they work.
 * @type {Press | null}
 */
let lockingPress = null;

/** @param {Press | null} press */
function setLock(press) {
  lockingPress = press;
  // A button that looks ready, and ignores a click, would seem broken.
  document.body.classList.toggle("buttons-locked", Boolean(press?.point));
}

const unlock = () => setLock(null);

/** @param {Press} press */
function unlockLater(press) {
  clearTimeout(press.timer);
  press.timer = setTimeout(() => {
    if (press === lockingPress) unlock();
  }, LOCK_MS);
}

/**
 * Keeps the buttons locked for as long as the work of the present press takes.
 * @param {() => unknown} work
 */
export async function keepLockedDuring(work) {
  const press = lockingPress;
  clearTimeout(press?.timer);
  try {
    await work();
  } finally {
    if (press) unlockLater(press);
  }
}

/** @param {MouseEvent} event */
function onClick(event) {
  const control = event.target instanceof Element && event.target.closest("button, a");
  if (!control || !event.isTrusted) return;
  const point = event.detail > 0 ? { x: event.clientX, y: event.clientY } : null;
  const isSameDevice = lockingPress !== null && Boolean(lockingPress.point) === Boolean(point);
  if (event.detail > 1 || (isSameDevice && control.matches("button"))) {
    event.preventDefault();
    event.stopPropagation();
    return;
  }
  const press = { point };
  setLock(press);
  unlockLater(press);
}

/** @param {PointerEvent} event */
function onPointer({ clientX, clientY }) {
  const point = lockingPress?.point;
  if (point && Math.hypot(clientX - point.x, clientY - point.y) > NEARBY_PX) unlock();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.key !== "Enter" && event.key !== " ") unlock();
  const isHeldEnter = event.key === "Enter" && event.repeat;
  if (isHeldEnter && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
}

export function guardPresses() {
  const beforeOthers = { capture: true };
  addEventListener("click", onClick, beforeOthers);
  addEventListener("pointermove", onPointer, beforeOthers);
  addEventListener("pointerdown", onPointer, beforeOthers);
  addEventListener("keydown", onKey, beforeOthers);
  addEventListener("input", unlock, beforeOthers);
}
