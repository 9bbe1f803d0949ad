import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, indentOnInput } from "@codemirror/language";
import { keymap } from "@codemirror/view";
import { useMemo } from "react";
import { parse } from "../json/text";
import { Field } from "../ui/Field";
import { Code } from "./Code";

/** What makes an editor pleasant to type JSON in. Tab is left to move the focus. */
export const typing = [
  closeBrackets(),
  bracketMatching(),
  indentOnInput(),
  keymap.of([...closeBracketsKeymap, ...defaultKeymap]),
];

const undoable = [history(), keymap.of(historyKeymap)];

interface Props {
  label: string;
  value: string;
  onChange: (text: string) => void;
}

/** A form field for a JSON payload. */
export function JsonInput({ label, value, onChange }: Props) {
  const problem = useMemo(() => (value.trim() ? parse(value).error : undefined), [value]);
  return (
    <Field label={label} problem={problem}>
      <Code label={label} value={value} onChange={onChange} size="roomy" extensions={[typing, undoable]} />
    </Field>
  );
}
