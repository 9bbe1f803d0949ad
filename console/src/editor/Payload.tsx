import { useMemo } from "react";
import { pretty } from "../json/text";
import { CopyButton } from "../ui/Button";
import { Code } from "./Code";

/** A named piece of JSON data, indented, with a button to copy it. */
export function Payload({ title, note, text }: { title: string; note?: string; text: string }) {
  const indented = useMemo(() => pretty(text), [text]);
  return (
    <section className="payload">
      <header>
        <h3>{title}</h3>
        <small>{note}</small>
        <CopyButton text={indented} label={`Copy ${title}`} />
      </header>
      <Code key={title} label={title} value={indented} />
    </section>
  );
}
