// Runs before the page is drawn, so that it never flashes in the other theme.
(() => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const preset = root.dataset.theme === "auto" ? null : root.dataset.theme;
  const key = "schemactl-theme";
  // A browser that blocks storage throws; the choice then lasts for one page.
  const storage = (use) => { try { return use(localStorage); } catch { return null; } };
  let chosen = storage((s) => s.getItem(key));
  const apply = () => { root.dataset.theme = chosen ?? preset ?? (system.matches ? "dark" : "light"); };

  apply();
  system.addEventListener("change", apply);
  addEventListener("click", (event) => {
    if (event.target.id !== "theme") return;
    chosen = root.dataset.theme === "dark" ? "light" : "dark";
    storage((s) => s.setItem(key, chosen));
    apply();
  });
})();
