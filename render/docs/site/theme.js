// Runs before the page is drawn, so that it never flashes in the other theme.
(() => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const preset = root.dataset.theme === "auto" ? null : root.dataset.theme;
  const key = "schemactl-theme";
  // A browser that blocks storage throws; the choice then lasts for one page.
  const attempt = (use) => { try { return use(); } catch { return null; } };

  // Firefox gives each local file a storage of its own, but lets them share a cookie. Chromium does the opposite.
  const stored = () => attempt(() => document.cookie.match(key + "=(light|dark)")?.[1] ?? localStorage.getItem(key));
  const store = (theme) => attempt(() => {
    if (location.protocol === "file:") document.cookie = `${key}=${theme}; path=/; max-age=31536000; samesite=lax`;
    localStorage.setItem(key, theme);
  });
  const apply = () => { root.dataset.theme = stored() ?? preset ?? (system.matches ? "dark" : "light"); };

  apply();
  system.addEventListener("change", apply);
  // Back and Forward can show a page as it was left, without running this again.
  addEventListener("pageshow", apply);
  addEventListener("click", (event) => {
    if (event.target.id !== "theme") return;
    root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
    store(root.dataset.theme);
  });
})();
