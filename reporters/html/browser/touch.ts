import type { Range } from './zoom.js';

/** Places are in pixels from the left of the window. */
export interface Gestures {
  /** One finger has been drawn across `stretch` so far. Null if the browser took the gesture for scrolling. */
  onDrag(stretch: Range | null, isLifted: boolean): void;
  /** Two fingers have moved. */
  onPinch(from: Range, to: Range): void;
}

/** A finger that moves less than this is tapping. */
const LEAST_DRAG = 12;

function rangeOf(places: Iterable<number>): Range {
  const all = [...places];
  return [Math.min(...all), Math.max(...all)];
}

/** uPlot listens to the mouse alone. The element's `touch-action` leaves scrolling up and down to the browser. */
export function listenToTouch(element: HTMLElement, { onDrag, onPinch }: Gestures): void {
  const fingers = new Map<number, number>();
  let dragStart: number | null = null;
  const dragTo = (x: number): Range | null =>
    dragStart !== null && Math.abs(x - dragStart) >= LEAST_DRAG ? rangeOf([dragStart, x]) : null;

  element.addEventListener('pointerdown', ({ pointerType, pointerId, clientX }) => {
    if (pointerType === 'mouse') return;
    fingers.set(pointerId, clientX);
    dragStart = fingers.size === 1 ? clientX : null;
    onDrag(null, false);
  });
  element.addEventListener('pointermove', ({ pointerId, clientX }) => {
    if (!fingers.has(pointerId)) return;
    const before = rangeOf(fingers.values());
    fingers.set(pointerId, clientX);
    if (fingers.size === 1) onDrag(dragTo(clientX), false);
    else onPinch(before, rangeOf(fingers.values()));
  });
  for (const type of ['pointerup', 'pointercancel'] as const) {
    element.addEventListener(type, ({ pointerId, clientX }) => {
      if (fingers.delete(pointerId)) onDrag(type === 'pointerup' ? dragTo(clientX) : null, true);
    });
  }
}
