// Keeps every column of the page's tables in view.
(() => {
  const main = document.querySelector("main");
  const tables = [...main.querySelectorAll("table")];
  for (const table of tables) {
    for (const cell of table.querySelectorAll("td")) {
      cell.dataset.label = table.rows[0].cells[cell.cellIndex].textContent;
      // Only a long word may be broken, or short ones would be too when a comment wants the room.
      if (/\S{32}/.test(cell.textContent)) cell.classList.add("long");
    }
  }

  // A long list, such as an enum's values, breaks after a comma rather than within a word.
  for (const code of main.querySelectorAll("td.long code")) {
    code.replaceChildren(...code.textContent.split(/(?<=,)/).flatMap((part) => [document.createElement("wbr"), part]).slice(1));
  }

  // A table that is still too wide shows each row as a card.
  let laidOutFor;
  const layOut = () => {
    if (laidOutFor === main.clientWidth) return;
    laidOutFor = main.clientWidth;
    for (const table of tables) table.classList.remove("cards");
    const tooWide = tables.filter((table) => table.scrollWidth > table.clientWidth);
    for (const table of tooWide) table.classList.add("cards");
  };
  layOut();
  addEventListener("resize", layOut);
})();
