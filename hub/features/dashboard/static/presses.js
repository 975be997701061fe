// One gesture presses one button.
//
// A press changes the page, and another button may then stand in its place: the next approval's Allow, or Resume for
// Pause. So buttons rest until a second after the press has done its work, or until the person turns to something else.

const REST_MS = 1000;
const NEARBY_PX = 24;

/** The last press, while buttons rest. One by the keyboard has no point. */
let resting = null;

function rest(press) {
  resting = press;
  // A button that looks ready, and ignores a click, would seem broken.
  document.body.classList.toggle("resting", Boolean(press?.point));
}

function wakeLater(press) {
  clearTimeout(press.timer);
  press.timer = setTimeout(() => press === resting && rest(null), REST_MS);
}

/** Keeps the buttons resting for as long as the work of the present press takes. */
export async function restDuring(work) {
  const press = resting;
  clearTimeout(press?.timer);
  try {
    return await work();
  } finally {
    if (press) wakeLater(press);
  }
}

function onClick(event) {
  const control = event.target.closest("button, a");
  if (!control || !event.isTrusted) return;
  const point = event.detail > 0 ? { x: event.clientX, y: event.clientY } : null;
  const isSameGesture = resting && control.matches("button") && Boolean(resting.point) === Boolean(point);
  if (event.detail > 1 || isSameGesture) {
    event.preventDefault();
    event.stopPropagation();
    return;
  }
  rest({ point });
  wakeLater(resting);
}

function onPointer({ clientX, clientY }) {
  const point = resting?.point;
  if (point && Math.hypot(clientX - point.x, clientY - point.y) > NEARBY_PX) rest(null);
}

function onKey(event) {
  if (event.key !== "Enter" && event.key !== " ") rest(null);
  if (event.key === "Enter" && event.repeat && !event.target.matches("textarea")) event.preventDefault();
}

export function guardPresses() {
  const first = { capture: true };
  addEventListener("click", onClick, first);
  addEventListener("pointermove", onPointer, first);
  addEventListener("pointerdown", onPointer, first);
  addEventListener("keydown", onKey, first);
  addEventListener("input", () => rest(null), first);
}
