// Each row is [cells, ranks]. Sorting goes by rank, since cells are rounded; an empty cell has rank 0 and comes last.
for (const box of document.querySelectorAll(".browse")) {
  const rows = JSON.parse(box.querySelector("script").textContent);
  const [search, count, body, more] = ["input", "output", "tbody", ".more"].map((name) => box.querySelector(name));
  const headings = [...box.querySelectorAll("th")];
  let limit = body.rows.length;

  const draw = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = rows.filter(([cells]) => words.every((word) => cells.join(" ").toLowerCase().includes(word)));
    body.replaceChildren();
    for (const [cells] of found.slice(0, limit)) {
      const row = body.insertRow();
      cells.forEach((text, i) => Object.assign(row.insertCell(), { textContent: text, title: text, className: headings[i].className }));
    }
    count.textContent = `Showing ${body.rows.length.toLocaleString("en")} of ${found.length.toLocaleString("en")}. Click a heading to sort.`;
    more.hidden = found.length <= limit;
  };

  headings.forEach((heading, i) => {
    heading.replaceChildren(Object.assign(document.createElement("button"), { textContent: heading.textContent }));
    heading.onclick = () => {
      const order = heading.getAttribute("aria-sort");
      const ascending = order ? order === "descending" : heading.matches(".text, .p-value");
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      rows.sort(([, a], [, b]) => !a[i] - !b[i] || (ascending ? a[i] - b[i] : b[i] - a[i]));
      draw();
    };
  });
  search.oninput = draw;
  more.onclick = () => { limit += 100; draw(); };
  box.querySelector(".controls").hidden = false;
  draw();
}
