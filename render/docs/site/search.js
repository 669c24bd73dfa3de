// Fills the side bar: with every page, or with what matches the search.
(() => {
  const mostResults = 200;
  const root = document.documentElement.dataset.root;
  const input = document.getElementById("search");
  const results = document.getElementById("results");
  const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

  const element = (tag, text, ...children) => {
    const made = document.createElement(tag);
    made.append(text, ...children);
    return made;
  };
  const link = (page, part) => {
    const made = part
      ? element("a", element("span", element("i", page.name + "."), part[0]), element("small", part[1]))
      : element("a", element("span", page.name), element("small", page.kind === "table" ? "" : page.kind));
    made.href = root + page.href + (part ? "#" + (part[3] ?? "column=" + encodeURIComponent(part[0])) : "");
    made.title = (part ? part[2] : page.comment) || made.firstChild.textContent;
    if (!part && made.pathname === location.pathname) made.ariaCurrent = "page";
    return made;
  };

  let items;
  const listItems = () => schemaIndex.flatMap((page) => {
    const pageNames = [fold(page.name), fold(page.bare ?? page.name)];
    return [
      { page, names: pageNames, full: pageNames[0], comment: fold(page.comment ?? "") },
      ...(page.parts ?? []).map((part) => (
        { page, part, pageNames, names: [fold(part[0])], full: fold(page.name + "." + part[0]), comment: fold(part[2]) }
      )),
    ];
  });

  // 0 if one of the names is the text, 1 if one starts with it, and 2 if one holds it.
  const closeness = (names, text) => Math.min(...names.map((name) => (
    name === text ? 0 : name.startsWith(text) ? 1 : name.includes(text) ? 2 : Infinity
  )));

  // Lower is better: tables, then other pages, then columns, then triggers, then comments. Infinity is no match.
  const rank = (item, query) => {
    const sort = !item.part ? (item.page.kind === "table" ? 0 : 0.5) : item.part[3] ? 20 : 10;
    const byName = closeness(item.names, query);
    if (byName < Infinity) return sort + byName;
    // In "track.price", the table counts for more than the column.
    const dot = query.lastIndexOf(".");
    if (item.part && dot >= 0) {
      const byParts = 3 * closeness(item.pageNames, query.slice(0, dot)) + closeness(item.names, query.slice(dot + 1));
      if (byParts < Infinity) return sort + byParts;
    }
    // A column does not match just because its table does.
    const terms = query.split(/\s+/);
    const own = item.names[0] + " " + item.comment;
    if (!terms.every((term) => (item.full + " " + item.comment).includes(term)) || !terms.some((term) => own.includes(term))) {
      return Infinity;
    }
    return sort + (terms.every((term) => item.full.includes(term)) ? 30 : 60);
  };

  const show = () => {
    const query = fold(input.value.trim());
    if (!query) {
      results.replaceChildren(...schemaIndex.map((page) => link(page)));
      const current = results.querySelector("[aria-current]");
      results.scrollTop = current ? current.offsetTop - results.clientHeight / 2 : 0;
      return;
    }
    const found = (items ??= listItems())
      .map((item) => ({ item, order: rank(item, query) }))
      .filter(({ order }) => order < Infinity)
      .sort((a, b) => a.order - b.order);
    results.replaceChildren(...found.slice(0, mostResults).map(({ item }) => link(item.page, item.part)));
    if (found.length === 0) results.append(element("p", "Nothing matches."));
    if (found.length > mostResults) results.append(element("p", `${found.length - mostResults} more; keep typing.`));
    results.scrollTop = 0;
  };

  // A link to a column or a trigger leads to its row or heading.
  const reveal = () => {
    const place = location.hash.slice(1);
    const column = new URLSearchParams(place).get("column");
    const target = column === null
      ? document.getElementById(decodeURIComponent(place))?.closest("h2")
      : [...document.querySelectorAll("main table:first-of-type tbody tr")].find((row) => row.cells[0].textContent === column);
    document.querySelector(".found")?.classList.remove("found");
    target?.classList.add("found");
    target?.scrollIntoView({ block: "center" });
  };

  addEventListener("keydown", (event) => {
    const focused = document.activeElement;
    const inResults = results.contains(focused);
    let next;
    if (event.key === "/" && focused.tagName !== "INPUT") next = input;
    else if (event.key === "ArrowDown") next = focused === input ? results.firstChild : inResults && focused.nextSibling;
    else if (event.key === "ArrowUp" && inResults) next = focused.previousSibling ?? input;
    else if (event.key === "Enter" && focused === input && input.value) results.querySelector("a")?.click();
    if (next) {
      event.preventDefault();
      next.focus();
      if (next === input) input.select();
    }
  });
  input.addEventListener("input", show);
  // A result may be on this page, and even where the address already points. The search is over all the same.
  results.addEventListener("click", () => {
    input.blur();
    setTimeout(reveal);
  });
  addEventListener("hashchange", reveal);
  show();
  reveal();
})();
