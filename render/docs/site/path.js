// Finds the shortest chain of relations between two tables, and writes its JOIN.
(() => {
  const figure = document.querySelector("figure");
  const tables = new Map(schemaIndex.filter((page) => page.sql).map((page) => [page.name, page]));
  const title = document.querySelector("h1").textContent;
  const root = document.documentElement.dataset.root;
  if (!figure || location.pathname.match(/\/objects\/[^/]*$/) || !schemaIndex.some((page) => page.joins)) return;

  const element = (tag, properties, ...children) => {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  };
  const field = (id, ariaLabel, value) => {
    const input = element("input", { id, ariaLabel, value, placeholder: "table", autocomplete: "off", spellcheck: false });
    input.setAttribute("list", "tables");
    return input;
  };
  const from = field("from", "The table to start from", tables.has(title) ? title : "");
  const to = field("to", "The table to reach", "");
  const choices = element("datalist", { id: "tables" });
  const answer = element("div", { id: "path", ariaLive: "polite" });
  const form = element("form", { onsubmit: (event) => event.preventDefault() }, "Path from", from, "to", to, choices, answer);
  figure.after(form);

  // A relation can be followed both ways.
  const neighbours = new Map();
  const prepare = () => {
    choices.append(...[...tables.keys()].map((name) => new Option(name)));
    for (const table of tables.values()) neighbours.set(table, []);
    for (const child of tables.values()) {
      for (const [name, on] of child.joins ?? []) {
        neighbours.get(child).push({ table: tables.get(name), on });
        neighbours.get(tables.get(name)).push({ table: child, on });
      }
    }
  };

  // A map that grows while it is read is searched breadth first.
  const shortest = (start, end) => {
    const paths = new Map([[start, [{ table: start }]]]);
    for (const [table, path] of paths) {
      if (table === end) return path;
      for (const step of neighbours.get(table)) {
        if (!paths.has(step.table)) paths.set(step.table, [...path, step]);
      }
    }
    return null;
  };

  const named = ({ value }) => tables.get(value) ?? [...tables.values()].find(({ name }) => name.toLowerCase() === value.toLowerCase());
  const show = () => {
    const start = named(from);
    const end = named(to);
    if (!start || !end) return answer.replaceChildren();
    const path = shortest(start, end);
    if (!path) return answer.replaceChildren(element("p", {}, "No chain of relations leads there."));
    const links = path.flatMap(({ table }) => [" – ", element("a", { href: root + table.href }, table.name)]).slice(1);
    const lines = path.map(({ table, on }) => on ? `JOIN ${table.sql} ON ${on}` : `SELECT *\nFROM ${table.sql}`);
    answer.replaceChildren(element("p", {}, ...links), element("pre", {}, element("code", {}, lines.join("\n"))));
  };
  form.addEventListener("focusin", prepare, { once: true });
  form.addEventListener("input", show);
})();
