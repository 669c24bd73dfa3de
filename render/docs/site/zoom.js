// Pans and zooms the page's diagram by moving its viewBox.
(() => {
  const figure = document.querySelector("figure");
  if (!figure) return;
  // At this scale the text is 11 pixels high.
  const readable = 0.8;
  const canvas = Object.assign(document.createElement("div"), { className: "canvas" });
  canvas.append(figure.querySelector(".picture"));
  // The picture that is not shown, if the page has a second with more detail.
  let spare = figure.querySelector("template")?.content.firstElementChild;

  // The view is the point of the picture at the centre of the canvas, and a scale.
  let svg, width, height, view, moved;
  const draw = () => {
    const across = canvas.clientWidth / view.scale;
    const down = canvas.clientHeight / view.scale;
    svg.setAttribute("viewBox", [view.x - across / 2, view.y - down / 2, across, down].join(" "));
    const margin = 4;
    canvas.classList.toggle("cropped", across < width - margin || down < height - margin);
  };
  const wholeScale = () => Math.min(1, canvas.clientWidth / width, canvas.clientHeight / height);

  // The page's own table or, in an overview, the one with the most relations.
  const mainBox = () => {
    const { edges } = JSON.parse(canvas.firstElementChild.dataset.notes);
    const weight = (box, i) => box.matches(".faded") ? -1 : edges.filter(({ from, to }) => from === i || to === i).length;
    const boxes = [...svg.querySelectorAll(".box")];
    const weights = boxes.map(weight);
    return boxes[weights.indexOf(Math.max(...weights))];
  };

  // Shows as much as can be read, around the top of the main box.
  const open = () => {
    svg = canvas.querySelector("svg");
    width = Number(svg.getAttribute("width"));
    height = Number(svg.getAttribute("height"));
    const byWidth = Math.min(1, Math.max(readable, canvas.clientWidth / width));
    canvas.style.setProperty("--height", Math.ceil(height * byWidth) + "px");
    const scale = Math.max(readable, wholeScale());
    const subject = mainBox().querySelector("rect").getBBox();
    const centre = (wanted, size, room) => size <= room + 1 ? size / 2 : Math.min(Math.max(wanted, room / 2), size - room / 2);
    const down = canvas.clientHeight / scale;
    view = {
      x: centre(subject.x + subject.width / 2, width, canvas.clientWidth / scale),
      y: centre(subject.y + Math.min(subject.height, down - 40) / 2, height, down),
      scale,
    };
    moved = false;
    draw();
  };
  const move = (to) => {
    view = { ...view, ...to };
    moved = true;
    draw();
  };
  const pan = (dx, dy) => move({ x: view.x - dx / view.scale, y: view.y - dy / view.scale });
  // Keeps still the point under the pointer, or else the centre.
  const zoom = (factor, pointer) => {
    const box = canvas.getBoundingClientRect();
    const dx = pointer ? pointer.clientX - (box.left + box.right) / 2 : 0;
    const dy = pointer ? pointer.clientY - (box.top + box.bottom) / 2 : 0;
    const scale = Math.min(Math.max(view.scale * factor, wholeScale() / 3), 4);
    const shift = 1 / view.scale - 1 / scale;
    move({ x: view.x + dx * shift, y: view.y + dy * shift, scale });
  };

  const tools = document.createElement("menu");
  const label = (button, text, title) => Object.assign(button, { textContent: text, title, ariaLabel: title });
  const addButton = (text, title, onclick) => {
    const button = Object.assign(document.createElement("button"), { onclick });
    return tools.appendChild(label(button, text, title));
  };
  const swapDetail = ({ target }) => {
    const shown = canvas.firstElementChild;
    shown.replaceWith(spare);
    spare = shown;
    if (target.textContent === "More") label(target, "Less", "Show less detail");
    else label(target, "More", "Show more detail");
    open();
  };
  const expand = (on) => {
    figure.classList.toggle("expanded", on);
    if (on) label(expander, "Close", "Go back to the page");
    else label(expander, "Expand", "Fill the window");
  };
  if (spare) addButton("More", "Show more detail", swapDetail);
  addButton("+", "Zoom in", () => zoom(1.4));
  addButton("−", "Zoom out", () => zoom(1 / 1.4));
  addButton("Fit", "Show the whole diagram", () => move({ x: width / 2, y: height / 2, scale: wholeScale() }));
  const expander = addButton("Expand", "Fill the window", () => expand(!figure.classList.contains("expanded")));

  const bar = document.createElement("figcaption");
  bar.append(document.createElement("output"), tools);
  figure.append(bar, canvas);
  open();
  new ResizeObserver(() => moved ? draw() : open()).observe(canvas);

  // A plain wheel scrolls the page, unless the diagram is all there is.
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey && !figure.classList.contains("expanded")) return;
    event.preventDefault();
    zoom(Math.exp(-Math.max(-40, Math.min(40, event.deltaY)) / 150), event);
  }, { passive: false });
  canvas.addEventListener("dblclick", (event) => zoom(2, event));
  addEventListener("keydown", (event) => { if (event.key === "Escape") expand(false); });

  const pointers = new Map();
  const gap = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  let travelled = 0;
  canvas.addEventListener("pointerdown", (event) => {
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
  canvas.addEventListener("dragstart", (event) => event.preventDefault());
  // A drag that ends on a table does not open it.
  canvas.addEventListener("click", (event) => { if (event.detail > 0 && travelled > 5) event.preventDefault(); });
})();
