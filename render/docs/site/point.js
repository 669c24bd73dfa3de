// Lights up the relations of the table or the edge that is pointed at, and shows its comment.
(() => {
  const canvas = document.querySelector(".canvas");
  if (!canvas) return;
  const output = document.querySelector("figcaption output");

  // The notes list the boxes and the edges in the order that they are drawn.
  const read = (picture) => {
    const edges = [...picture.querySelectorAll(".edge")];
    // An edge is too thin to point at, so it gets a wide and invisible twin.
    for (const edge of edges) {
      const twin = document.createElementNS(edge.namespaceURI, "path");
      twin.setAttribute("d", edge.querySelector(":scope > path").getAttribute("d"));
      twin.classList.add("twin");
      edge.appendChild(document.createElementNS(edge.namespaceURI, "g")).append(twin);
    }
    return { notes: JSON.parse(picture.dataset.notes), boxes: [...picture.querySelectorAll(".box")], edges };
  };

  const noteAt = (box, lines, y) => {
    const { top, height } = box.querySelector("rect").getBoundingClientRect();
    return lines[Math.floor((y - top) / height * lines.length)] || lines[0];
  };

  const point = (target, y) => {
    const picture = canvas.firstElementChild;
    const { notes, boxes, edges } = picture.parts ??= read(picture);
    const box = boxes.indexOf(target.closest(".box") ?? target.closest("a")?.querySelector(".box"));
    const edge = edges.indexOf(target.closest(".edge"));
    const lit = new Set([boxes[box]]);
    notes.edges.forEach(({ from, to }, i) => {
      if (i === edge || from === box || to === box) lit.add(edges[i]).add(boxes[from]).add(boxes[to]);
    });
    for (const part of [...boxes, ...edges]) part.classList.toggle("lit", lit.has(part));
    picture.classList.toggle("pointed", box >= 0 || edge >= 0);
    output.value = box >= 0 ? noteAt(boxes[box], notes.boxes[box], y) : notes.edges[edge]?.note ?? "";
  };

  canvas.addEventListener("pointermove", (event) => point(event.target, event.clientY));
  canvas.addEventListener("focusin", (event) => point(event.target));
  for (const end of ["pointerleave", "focusout"]) canvas.addEventListener(end, () => point(canvas));
  point(canvas);
})();
