const byName = new Intl.Collator("en", { numeric: true }).compare;

function sortBy(heading) {
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");

  const body = heading.closest("table").tBodies[0];
  const keyed = Array.from(body.rows, (row) => {
    const cell = row.cells[heading.cellIndex];
    const numeric = "value" in cell.dataset;
    const key = numeric ? Number(cell.dataset.value) : cell.textContent;
    return { row, numeric, key, missing: numeric ? Number.isNaN(key) : key === "" };
  });
  // Missing values go last in both directions.
  keyed.sort((a, b) => {
    if (a.missing || b.missing) return a.missing - b.missing;
    return direction * (a.numeric ? a.key - b.key : byName(a.key, b.key));
  });
  body.replaceChildren(...keyed.map(({ row }) => row));
}

for (const button of document.querySelectorAll(".sortable th button")) {
  button.addEventListener("click", () => sortBy(button.parentNode));
}

for (const sheet of document.querySelectorAll(".sheet")) {
  const list = () => {
    const marked = sheet.querySelectorAll("input:checked");
    sheet.querySelector("textarea").value = Array.from(marked, (box) => `${box.value}\n`).join("");
  };
  sheet.addEventListener("change", list);
  window.addEventListener("pageshow", list); // a browser restores the marks on the way back from a report
}
