// Pans and zooms the page's diagram by moving its viewBox.
(() => {
  const figure = document.querySelector("figure");
  if (!figure) return;
  const svg = figure.querySelector("svg");
  const view = svg.viewBox.baseVal;
  const { width, height } = view;

  // The whole diagram, centred, and never larger than life.
  const fit = () => {
    const scale = Math.max(1, width / figure.clientWidth, height / figure.clientHeight);
    view.width = figure.clientWidth * scale;
    view.height = figure.clientHeight * scale;
    view.x = (width - view.width) / 2;
    view.y = (height - view.height) / 2;
  };
  const unitsPerPixel = () => view.width / figure.clientWidth;
  const pan = (dx, dy) => {
    view.x -= dx * unitsPerPixel();
    view.y -= dy * unitsPerPixel();
  };
  // Keeps still the point under the pointer, or else the centre.
  const zoom = (factor, pointer) => {
    const box = svg.getBoundingClientRect();
    const across = pointer ? (pointer.clientX - box.left) / box.width : 0.5;
    const down = pointer ? (pointer.clientY - box.top) / box.height : 0.5;
    const farthest = 3 * Math.max(1, width / box.width, height / box.height);
    const change = Math.min(Math.max(unitsPerPixel() / factor, 0.25), farthest) / unitsPerPixel();
    view.x += view.width * (1 - change) * across;
    view.y += view.height * (1 - change) * down;
    view.width *= change;
    view.height *= change;
  };

  const tools = document.createElement("menu");
  for (const [text, title, act] of [
    ["+", "Zoom in", () => zoom(1.4)],
    ["−", "Zoom out", () => zoom(1 / 1.4)],
    ["Fit", "Show the whole diagram", fit],
    ["Expand", "Fill the window", () => figure.classList.toggle("expanded")],
  ]) {
    tools.append(Object.assign(document.createElement("button"), { textContent: text, title, ariaLabel: title, onclick: act }));
  }
  figure.append(tools);
  figure.style.setProperty("--height", height + "px");
  figure.style.setProperty("--ratio", width / height);
  figure.classList.add("zoomable");
  new ResizeObserver(fit).observe(figure);

  // A plain wheel scrolls the page, unless the diagram is all there is.
  svg.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey && !figure.classList.contains("expanded")) return;
    event.preventDefault();
    zoom(Math.exp(-Math.max(-40, Math.min(40, event.deltaY)) / 150), event);
  }, { passive: false });
  svg.addEventListener("dblclick", (event) => zoom(2, event));
  addEventListener("keydown", (event) => { if (event.key === "Escape") figure.classList.remove("expanded"); });

  const pointers = new Map();
  const gap = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  let travelled = 0;
  svg.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    pointers.set(event.pointerId, event);
    travelled = 0;
  });
  addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    const other = [...pointers.values()].find((pointer) => pointer !== last);
    if (other) zoom(gap(event, other) / gap(last, other), other);
    else pan(event.clientX - last.clientX, event.clientY - last.clientY);
    travelled += gap(event, last);
    pointers.set(event.pointerId, event);
  });
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, (event) => pointers.delete(event.pointerId));
  svg.addEventListener("dragstart", (event) => event.preventDefault());
  // A drag that ends on a table does not open it.
  svg.addEventListener("click", (event) => { if (event.detail > 0 && travelled > 5) event.preventDefault(); });
})();
