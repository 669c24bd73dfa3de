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
    made.href = root + page.href + (part ? "#" + encodeURIComponent(part[0]) : "");
    made.title = (part ? part[2] : page.comment) || made.firstChild.textContent;
    if (!part && made.pathname === location.pathname) made.ariaCurrent = "page";
    return made;
  };

  let items;
  const listItems = () => schemaIndex.flatMap((page) => [
    { page, name: fold(page.name), full: fold(page.name), comment: fold(page.comment ?? "") },
    ...(page.parts ?? []).map((part) => (
      { page, part, name: fold(part[0]), full: fold(page.name + "." + part[0]), comment: fold(part[2]) }
    )),
  ]);

  // Lower is better. A column does not match just because its table does.
  const rank = (item, query, terms) => {
    if (item.name === query || item.full === query) return 0;
    if (item.name.startsWith(query)) return 1;
    const text = item.full + " " + item.comment;
    if (!terms.every((term) => text.includes(term))) return -1;
    if (terms.some((term) => item.name.includes(term))) return terms.every((term) => item.full.includes(term)) ? 2 : 3;
    return terms.some((term) => item.comment.includes(term) || term.includes(".")) ? 3 : -1;
  };

  const show = () => {
    const query = fold(input.value.trim());
    if (!query) {
      results.replaceChildren(...schemaIndex.map((page) => link(page)));
      const current = results.querySelector("[aria-current]");
      results.scrollTop = current ? current.offsetTop - results.clientHeight / 2 : 0;
      return;
    }
    const terms = query.split(/\s+/);
    const found = (items ??= listItems())
      .map((item) => ({ item, order: 2 * rank(item, query, terms) + (item.part ? 1 : 0) }))
      .filter(({ order }) => order >= 0)
      .sort((a, b) => a.order - b.order);
    results.replaceChildren(...found.slice(0, mostResults).map(({ item }) => link(item.page, item.part)));
    if (found.length === 0) results.append(element("p", "Nothing matches."));
    if (found.length > mostResults) results.append(element("p", `${found.length - mostResults} more; keep typing.`));
    results.scrollTop = 0;
  };

  // A result for a column or a trigger leads to its row or heading.
  const reveal = () => {
    const name = decodeURIComponent(location.hash.slice(1));
    document.querySelector(".found")?.classList.remove("found");
    if (!name) return;
    const target = [...document.querySelectorAll("main table:first-of-type tbody tr")].find((row) => row.cells[0].textContent === name)
      ?? [...document.querySelectorAll("main h2")].find((heading) => heading.textContent.endsWith(" " + name));
    target?.classList.add("found");
    target?.scrollIntoView({ block: "center" });
  };

  addEventListener("keydown", (event) => {
    const focused = document.activeElement;
    const inResults = results.contains(focused);
    let next;
    if (event.key === "/" && focused !== input) next = input;
    else if (event.key === "ArrowDown") next = focused === input ? results.firstChild : inResults && focused.nextSibling;
    else if (event.key === "ArrowUp" && inResults) next = focused.previousSibling ?? input;
    else if (event.key === "Enter" && focused === input && input.value) results.querySelector("a")?.click();
    if (next) {
      event.preventDefault();
      next.focus();
    }
  });
  input.addEventListener("input", show);
  addEventListener("hashchange", reveal);
  show();
  reveal();
})();
