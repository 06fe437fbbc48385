for (const link of document.querySelectorAll(".docblock a[href]:not([href^='http']):not([href^='#'])")) {
  const page = link.getAttribute("href").match(/^(?:docs\/|\.\.\/)?(\w+)\.md(#.*)?$/);
  if (page) link.href = `../${page[1].toLowerCase()}/index.html${page[2] ?? ""}`;
  else link.removeAttribute("href");
}
for (const image of document.querySelectorAll(".docblock img")) {
  image.replaceWith(document.getElementById(image.src.split("/").pop()).firstElementChild);
}
