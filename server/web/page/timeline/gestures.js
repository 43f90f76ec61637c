// Turns a mouse, a trackpad and fingers into moves along a time axis.

/**
 * @typedef {object} Moves Horizontal places and distances are fractions of the width.
 * @property {(by: number) => void} pan
 * @property {(factor: number, around: number) => void} zoom Above 1 zooms in.
 * @property {(x: number, y: number) => void} hover
 * @property {(x: number, y: number) => void} tap
 */

const TAP_PIXELS = 4;
const WHEEL_PIXELS_TO_DOUBLE = 120;

/**
 * @param {HTMLElement} surface
 * @param {Moves} moves
 */
export function listenForGestures(surface, moves) {
  /** @type {Map<number, number>} Where each pressed pointer is. */
  const pressed = new Map();
  let travelled = 0;
  const fraction = (/** @type {number} */ pixels) => pixels / surface.clientWidth;

  surface.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    surface.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, event.offsetX);
    travelled = pressed.size > 1 ? Infinity : 0;
  });

  surface.addEventListener("pointermove", ({ pointerId, offsetX, offsetY }) => {
    const before = pressed.get(pointerId);
    if (before === undefined) return moves.hover(fraction(offsetX), offsetY);
    pressed.set(pointerId, offsetX);
    travelled += Math.abs(offsetX - before);
    const anchor = [...pressed].find(([id]) => id !== pointerId)?.[1];
    if (anchor === undefined) return moves.pan(fraction(before - offsetX));
    const apart = (/** @type {number} */ x) => Math.max(TAP_PIXELS, Math.abs(x - anchor));
    moves.zoom(apart(offsetX) / apart(before), fraction(anchor));
  });

  surface.addEventListener("pointerup", ({ pointerId, offsetX, offsetY }) => {
    if (pressed.delete(pointerId) && travelled < TAP_PIXELS) moves.tap(fraction(offsetX), offsetY);
  });
  surface.addEventListener("pointercancel", ({ pointerId }) => pressed.delete(pointerId));

  // The plain wheel is left to scroll the page. A trackpad's pinch sets ctrlKey.
  surface.addEventListener(
    "wheel",
    (event) => {
      const { deltaX, deltaY } = event;
      if (event.ctrlKey || event.metaKey)
        moves.zoom(2 ** (-deltaY / WHEEL_PIXELS_TO_DOUBLE), fraction(event.offsetX));
      else if (event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY))
        moves.pan(fraction(deltaX || deltaY));
      else return;
      event.preventDefault();
    },
    { passive: false },
  );
}
