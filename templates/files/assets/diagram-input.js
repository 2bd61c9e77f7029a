// What the mouse, a finger, the keys and the buttons do to a diagram.

const ZOOM_STEP = 2;
/** A pointer that moves further than this is dragging, and not clicking. */
const DRAG_PIXELS = 4;
const PIXELS_A_LINE = 30;

export function listen(diagram, scroller, canvas) {
  const onClick = (id, action) => document.getElementById(id).addEventListener("click", action);
  onClick("diagram-zoom-in", () => diagram.zoom(ZOOM_STEP));
  onClick("diagram-zoom-out", () => diagram.zoom(1 / ZOOM_STEP));
  onClick("diagram-show-all", () => diagram.showAll());

  listenToKeys(diagram, scroller);
  listenToPointer(diagram, scroller, canvas);
  canvas.addEventListener("wheel", (event) => turnWheel(diagram, event), { passive: false });
}

function listenToKeys(diagram, scroller) {
  const sideways = (event, step) => {
    if (event.shiftKey) {
      diagram.pan((step * scroller.clientWidth) / 5);
    } else {
      diagram.selectInTime(step);
    }
  };
  const actions = {
    "+": () => diagram.zoom(ZOOM_STEP),
    "=": () => diagram.zoom(ZOOM_STEP),
    "-": () => diagram.zoom(1 / ZOOM_STEP),
    0: () => diagram.showAll(),
    ArrowLeft: (event) => sideways(event, -1),
    ArrowRight: (event) => sideways(event, 1),
    ArrowUp: () => diagram.selectInSpace(-1),
    ArrowDown: () => diagram.selectInSpace(1),
    Enter: () => diagram.zoomToSelection(),
    Escape: () => diagram.select(null),
  };
  scroller.addEventListener("keydown", (event) => {
    const isForTheBrowser = event.ctrlKey || event.metaKey || event.altKey;
    if (isForTheBrowser || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

function listenToPointer(diagram, scroller, canvas) {
  let last = null;
  let isDragging = false;

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    last = event;
    isDragging = false;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!last) {
      canvas.title = diagram.labelAt(event.offsetX, event.offsetY);
      return;
    }
    const across = last.clientX - event.clientX;
    const down = last.clientY - event.clientY;
    isDragging ||= Math.hypot(across, down) > DRAG_PIXELS;
    if (!isDragging) return;
    diagram.pan(across);
    scroller.scrollTop += down;
    last = event;
  });
  canvas.addEventListener("lostpointercapture", () => {
    last = null;
  });
  canvas.addEventListener("click", (event) => {
    if (!isDragging) diagram.selectAt(event.offsetX, event.offsetY);
  });
  canvas.addEventListener("dblclick", () => diagram.zoomToSelection());
}

/** The plain wheel is left to scroll the lanes and the page. A pinch arrives with Ctrl. */
function turnWheel(diagram, event) {
  const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_A_LINE;
  if (event.ctrlKey || event.metaKey) {
    diagram.zoom(ZOOM_STEP ** ((-event.deltaY * scale) / 150), event.offsetX);
  } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    diagram.pan((event.deltaX || event.deltaY) * scale);
  } else {
    return;
  }
  event.preventDefault();
}
