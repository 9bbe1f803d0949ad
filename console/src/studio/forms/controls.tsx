/** The parts that the forms are made of. Each edits the definition as it is typed in. */
import { autocompletion } from "@codemirror/autocomplete";
import { placeholder } from "@codemirror/view";
import { ArrowDown, ArrowUp, ChevronRight, Plus, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { append, removeItem, retarget, swapItems } from "../../definition/edit";
import { enter, textOf } from "../../definition/entry";
import type { FieldSpec } from "../../definition/fields";
import { pathId, type Transition } from "../../definition/outline";
import { Code } from "../../editor/Code";
import { typing } from "../../editor/JsonInput";
import { print } from "../../json/text";
import { arrayAt, at, type Json, objectAt, type Path, put, stringAt } from "../../json/value";
import { Button } from "../../ui/Button";
import { Field } from "../../ui/Field";
import { useLatest } from "../../ui/latest";
import { completeExpression, variablesIn } from "../completion";
import { useDesign } from "../design";

/** The fields of the object at `owner` that its query language has, and any other that is set. */
export function Fields({ owner, specs }: { owner: Path; specs: FieldSpec[] }) {
  const { definition, language } = useDesign();
  return specs
    .filter(
      (spec) =>
        (!spec.isDeprecated && (spec.only ?? language) === language) ||
        textOf(at(definition, ...owner), spec) !== "",
    )
    .map((spec) => <Control key={pathId(spec.path)} owner={owner} spec={spec} />);
}

export function Control({ owner, spec }: { owner: Path; spec: FieldSpec }) {
  const design = useDesign();
  const { definition, language, edit } = design;
  const object = at(definition, ...owner) ?? null;
  const stored = textOf(object, spec);
  // What was typed is shown for as long as the field holds what came of it. An undo replaces it.
  const [typed, setTyped] = useState<{ text: string; stored: string; problem?: string }>();
  if (typed && typed.stored !== stored) setTyped(undefined);
  const text = typed?.text ?? stored;

  const change = (next: string) => {
    const { owner: edited, problem } = enter(object, spec, next, language);
    setTyped({
      text: next,
      stored: textOf(edited ?? object, spec),
      problem: problem && `${problem} Until then the field keeps its last value.`,
    });
    if (edited !== undefined && edited !== object)
      edit(put(definition, owner, edited), pathId([...owner, ...spec.path]));
  };

  const latest = useLatest(design);
  const completion = () =>
    autocompletion({
      icons: false,
      override: [
        (context) =>
          completeExpression(
            context,
            latest.current.language,
            variablesIn(print(latest.current.definition, "")),
          ),
      ],
    });

  return (
    <Field label={spec.label} hint={spec.hint} problem={typed?.problem}>
      {spec.kind === "json" ? (
        <Code
          label={spec.label}
          value={text}
          onChange={change}
          extensions={[typing, completion(), placeholder(spec.placeholder ?? "")]}
        />
      ) : spec.options ? (
        <select value={text} onChange={(event) => change(event.target.value)}>
          <option value="">{spec.placeholder ?? "Not set"}</option>
          {[...new Set([...spec.options, text])].filter(Boolean).map((option) => (
            <option key={option}>{option}</option>
          ))}
        </select>
      ) : (
        <input
          value={text}
          placeholder={spec.placeholder}
          spellCheck={false}
          autoComplete="off"
          onChange={(event) => change(event.target.value)}
        />
      )}
    </Field>
  );
}

/** Chooses where a transition leads, among the states of its scope. */
export function Target({
  label,
  transition,
}: {
  label: string;
  transition: Pick<Transition, "kind" | "slot" | "scope">;
}) {
  const { definition, edit } = useDesign();
  const { kind, slot, scope } = transition;
  const to = stringAt(definition, ...slot);
  const names = [...objectAt(definition, ...scope, "States").keys()];
  const isUnset = to === undefined && kind === "next" && at(definition, ...slot.with(-1, "End")) !== true;
  return (
    <Field label={label}>
      <select
        value={isUnset ? "unset" : to === undefined ? "" : `to ${to}`}
        onChange={({ target: { value } }) =>
          edit(retarget(definition, transition, value ? value.slice(3) : undefined))
        }
      >
        {isUnset && (
          <option value="unset" disabled>
            Not set
          </option>
        )}
        <option value="">{kind === "next" ? "End" : "Not set"}</option>
        {to !== undefined && !names.includes(to) && <option value={`to ${to}`}>{to} (missing)</option>}
        {names.map((name) => (
          <option key={name} value={`to ${name}`}>
            {name}
          </option>
        ))}
      </select>
    </Field>
  );
}

export function Group({
  title,
  isOpen = true,
  children,
}: {
  title: string;
  isOpen?: boolean;
  children: ReactNode;
}) {
  const [startsOpen] = useState(isOpen);
  return (
    <details className="group" open={startsOpen}>
      <summary>
        <ChevronRight size={14} />
        {title}
      </summary>
      <div className="stack">{children}</div>
    </details>
  );
}

interface ListProps {
  path: Path;
  /** What one item is called: "rule". */
  noun: string;
  create: () => Json;
  children?: (item: Path) => ReactNode;
}

/** Rules, retriers, catchers or branches: items that can be added, ordered and removed. */
export function List({ path, noun, create, children }: ListProps) {
  const { definition, edit } = useDesign();
  const items = arrayAt(definition, ...path);
  return (
    <>
      {items.map((_, index) => {
        const name = `${noun} ${index + 1}`;
        const swap = (other: number) => edit(swapItems(definition, path, index, other));
        return (
          <fieldset key={name} className="item" aria-label={name}>
            <header>
              <h3>{name}</h3>
              <Button
                tone="quiet"
                data-size="small"
                icon={ArrowUp}
                label={`Move ${name} up`}
                disabled={index === 0}
                onClick={() => swap(index - 1)}
              />
              <Button
                tone="quiet"
                data-size="small"
                icon={ArrowDown}
                label={`Move ${name} down`}
                disabled={index === items.length - 1}
                onClick={() => swap(index + 1)}
              />
              <Button
                tone="quiet"
                data-size="small"
                icon={Trash2}
                label={`Remove ${name}`}
                onClick={() => edit(removeItem(definition, [...path, index]))}
              />
            </header>
            {children?.([...path, index])}
          </fieldset>
        );
      })}
      <Button icon={Plus} onClick={() => edit(append(definition, path, create()))}>
        Add {noun}
      </Button>
    </>
  );
}
