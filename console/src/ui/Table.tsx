import type { ReactNode } from "react";
import { Loaded, type Query } from "./states";

/** A heading: plain, aligned as numbers are, or only for screen readers. */
type Column = string | { number: string } | { unseen: string };

interface TableProps<T> {
  columns: Column[];
  /** Shown in place of a table with no rows. */
  empty?: ReactNode;
  /** An item's `<tr>`, with its key. */
  children: (item: T) => ReactNode;
}

export function Table<T>({ columns, items, empty, children }: TableProps<T> & { items: T[] }) {
  if (items.length === 0) return empty;
  return (
    <table>
      <thead>
        <tr>{columns.map(heading)}</tr>
      </thead>
      <tbody>{items.map(children)}</tbody>
    </table>
  );
}

function heading(column: Column, index: number) {
  if (typeof column === "string") return <th key={index}>{column}</th>;
  if ("unseen" in column) return <th key={index} aria-label={column.unseen} />;
  return (
    <th key={index} className="number">
      {column.number}
    </th>
  );
}

interface CardProps<T> extends TableProps<T> {
  query: Query<T[]>;
  title?: string;
  /** Shown opposite the title. */
  aside?: ReactNode;
}

/** A card with a table of all that a query lists. */
export function TableCard<T>({ query, title, aside, ...table }: CardProps<T>) {
  return (
    <section className="card flush">
      {title && (
        <div className="toolbar spread">
          <h2>{title}</h2>
          {aside}
        </div>
      )}
      <Loaded query={query}>{(items) => <Table items={items} {...table} />}</Loaded>
    </section>
  );
}
