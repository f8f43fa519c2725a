import { count } from "../format.ts";
import { button, div, el, keepingFocus, type Child } from "./dom.ts";

export interface Column<Row> {
  title: string;
  /** What the column sorts by. */
  value: (row: Row) => number | string;
  cell: (row: Row) => Child;
  /** A number if not given. Only names sort upwards at first. */
  kind?: "name" | "text" | "bar";
  /** Left out where the table is narrow. */
  minor?: boolean;
}

function classOf<Row>({ kind, minor }: Column<Row>): string {
  return `${kind ?? "number"}-cell${minor ? " minor" : ""}`;
}

const MORE_ROWS = 100;

/** A sortable table that shows its first rows, and more on request. */
export class Table<Row> {
  readonly element: HTMLElement;
  readonly #columns: Column<Row>[];
  readonly #headers: HTMLElement[];
  readonly #body = el("tbody");
  readonly #footer = div("table-footer");
  #rows: Row[] = [];
  #ifEmpty = "";
  #shown: number;
  #sortedBy: number;
  #ascending = false;

  constructor(
    label: string,
    columns: Column<Row>[],
    sortedBy: number,
    shown: number,
  ) {
    this.#columns = columns;
    this.#sortedBy = sortedBy;
    this.#shown = shown;
    this.#headers = columns.map((column, index) =>
      el(
        "th",
        { scope: "col", className: classOf(column) },
        button(column.title, () => this.#sort(index)),
      ),
    );
    const head = el("thead", {}, el("tr", {}, ...this.#headers));
    this.element = div(
      "table",
      el("table", { ariaLabel: label }, head, this.#body),
      this.#footer,
    );
  }

  retitle(column: number, title: string): void {
    this.#headers[column].replaceChildren(
      button(title, () => this.#sort(column)),
    );
  }

  show(rows: Row[], ifEmpty: string): void {
    this.#rows = rows;
    this.#ifEmpty = ifEmpty;
    this.#render();
  }

  #sort(index: number): void {
    this.#ascending =
      index === this.#sortedBy
        ? !this.#ascending
        : this.#columns[index].kind === "name";
    this.#sortedBy = index;
    this.#render();
  }

  #render(): void {
    keepingFocus(this.element, () => this.#fill());
  }

  #fill(): void {
    const order = this.#ascending ? "ascending" : "descending";
    this.#headers.forEach((header, index) => {
      header.ariaSort = index === this.#sortedBy ? order : null;
    });
    const { value } = this.#columns[this.#sortedBy];
    const sign = this.#ascending ? 1 : -1;
    const rows = this.#rows
      .toSorted(
        (a, b) =>
          sign * (Number(value(a) > value(b)) - Number(value(a) < value(b))),
      )
      .slice(0, this.#shown);
    this.#body.replaceChildren(...rows.map((row) => this.#row(row)));

    const hidden = this.#rows.length - rows.length;
    this.#footer.replaceChildren(rows.length === 0 ? this.#ifEmpty : "");
    if (hidden === 0) return;
    const more = button(`Show more (${count(hidden)} left)`, () => {
      this.#shown += MORE_ROWS;
      this.#render();
    });
    more.dataset.key = "more";
    this.#footer.append(more);
  }

  #row(row: Row): HTMLElement {
    const cells = this.#columns.map((column) =>
      el("td", { className: classOf(column) }, column.cell(row)),
    );
    return el("tr", {}, ...cells);
  }
}
