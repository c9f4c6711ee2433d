// Not a module, so that it runs before the first paint and a dark page never flashes white.
document.documentElement.dataset.theme =
  localStorage.getItem("toolbind.theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
