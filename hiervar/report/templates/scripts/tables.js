// A table that sorts and pages. DataTables is given one page at a time, so an exome opens as fast as a panel.
import DataTable from "datatables";
import { badge, element } from "elements";

const PAGE_LENGTHS = [10, 25, 100, 1000];
const LONG_TEXT = 24;

const smallestFirst = (column) => ["text", "p-value"].includes(column.kind);

// Empty cells come last. Cells that read alike, such as two of ">0.99", are ordered by the strength of their rows.
function sorted(rows, column, ascending) {
  const { codes } = column;
  const sign = ascending ? 1 : -1;
  const ties = ascending === smallestFirst(column) ? 1 : -1;
  return rows.toSorted((a, b) => (codes[a] < 0) - (codes[b] < 0) || sign * (codes[a] - codes[b]) || ties * (a - b));
}

export class TableView {
  // `choose`, if given, is called with a row that the reader picks, and the column `link` holds a button for the keyboard.
  // `rows` are those to start with.
  constructor(box, table, { choose, link, rows = table.rows, length = PAGE_LENGTHS[0] } = {}) {
    Object.assign(this, { box, table, choose, link, rows, length });
    box.querySelector("tbody").replaceChildren();
    this.grid = new DataTable(box.querySelector("table"), {
      serverSide: true,
      ajax: (request, respond) => respond(this.page(request)),
      columns: table.shown.map((name) => this.column(name)),
      createdRow: (line, { row }) => this.prepare(line, row),
      order: [],
      orderMulti: false,
      autoWidth: false,
      searching: false,
      pageLength: length,
      lengthMenu: PAGE_LENGTHS,
      layout: { topStart: null, topEnd: null, bottomStart: ["info", "pageLength"], bottomEnd: { paging: { buttons: 5, firstLast: false } } },
      language: { info: "_START_ to _END_ of _TOTAL_", lengthMenu: "_MENU_ a page", emptyTable: "None in this page.", zeroRecords: "None in this page." },
    });
  }

  show(rows) {
    this.rows = rows;
    this.grid.draw();
  }

  highlight(row) {
    this.chosen = row;
    for (const line of this.box.querySelectorAll("tbody tr")) line.classList.toggle("chosen", line.row === row && row !== undefined);
  }

  page({ draw, start, length, order: [order] }) {
    const column = order?.dir && this.table.columns[this.table.shown[order.column]];
    const rows = column ? sorted(this.rows, column, order.dir === "asc") : this.rows;
    const data = rows.slice(start, start + length).map((row) => ({ row }));
    this.box.classList.toggle("one-page", rows.length <= this.length);
    return { draw, data, recordsTotal: rows.length, recordsFiltered: rows.length };
  }

  column(name) {
    const column = this.table.columns[name];
    return {
      data: null,
      render: () => "",
      className: column.kind,
      orderSequence: smallestFirst(column) ? ["asc", "desc", ""] : ["desc", "asc", ""],
      createdCell: (cell, _, { row }) => this.fill(cell, name, this.table.text(name, row)),
    };
  }

  fill(cell, name, text) {
    cell.dataset.column = name;
    if (text.length > LONG_TEXT) {
      cell.title = text;
      cell.classList.add("long");
    }
    cell.replaceChildren(name === this.link ? element("button", { type: "button" }, text) : name === "mark" ? badge(text) : text);
  }

  prepare(line, row) {
    if (!this.choose) return;
    Object.assign(line, { row, onclick: () => this.choose(row) });
    line.classList.add("choosable");
    line.classList.toggle("chosen", row === this.chosen);
  }
}
