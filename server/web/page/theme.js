// Not a module: it runs before the first paint, so a dark page never flashes.
{
  const system = matchMedia("(prefers-color-scheme: dark)");
  const chosen = () => localStorage.getItem("theme") ?? "";
  const apply = () => {
    document.documentElement.dataset.theme = chosen() || (system.matches ? "dark" : "light");
    dispatchEvent(new Event("themechange"));
  };
  apply();
  system.addEventListener("change", apply);
  addEventListener("DOMContentLoaded", () => {
    const menu = /** @type {HTMLSelectElement} */ (document.getElementById("theme"));
    menu.value = chosen();
    menu.addEventListener("change", () => {
      localStorage.setItem("theme", menu.value);
      apply();
    });
  });
}
