import { type ReactNode, useRef, useState } from "react";
import { setParameters, useParameter } from "../app/route";
import {
  connect,
  disconnect,
  freshName,
  insert,
  move,
  nextPlace,
  remove,
  retarget,
} from "../definition/edit";
import {
  allScopes,
  findState,
  languageOf,
  pathId,
  type Scope,
  type State,
  scopePath,
  type Transition,
  transitions,
} from "../definition/outline";
import type { Starter } from "../definition/starters";
import { Canvas } from "../graph/Canvas";
import type { Box } from "../graph/layout";
import type { Editing } from "../graph/scene";
import { print } from "../json/text";
import type { Json } from "../json/value";
import { announce } from "../ui/toast";
import { type Design, DesignContext } from "./design";
import type { Draft } from "./draft";
import { MachineForm } from "./forms/MachineForm";
import { StateForm } from "./forms/StateForm";
import { TransitionForm } from "./forms/TransitionForm";
import { Palette } from "./Palette";
import { markProblems } from "./ProblemList";
import type { Problem } from "./problems";

interface Props {
  definition: Json;
  scope: Scope;
  draft: Draft;
  problems: Problem[];
  roleArn?: string;
  /** Shown under the canvas. */
  children: ReactNode;
}

export function Designer({ definition, scope, draft, problems, roleArn, children }: Props) {
  const state = findState(scope, useParameter("state"));
  const [slot, setSlot] = useState<string>();
  const transition = state
    ? undefined
    : allScopes(scope)
        .flatMap(transitions)
        .find((each) => pathId(each.slot) === slot);
  // A renamed state keeps its form, and with it the keyboard's focus.
  const [renamed, setRenamed] = useState<{ name: string; formKey?: string }>();
  const formKey = renamed && renamed.name === state?.name ? renamed.formKey : state?.name;
  const dragged = useRef<Starter | State>(undefined);

  const edit: Design["edit"] = (edited, source) => {
    if (edited !== definition) draft.write(print(edited), source);
  };
  const select = (name?: string, selectedSlot?: string) => {
    setParameters({ state: name });
    setSlot(selectedSlot);
  };
  const add = (starter: Starter, on: Transition) => {
    const name = freshName(definition, starter.name);
    edit(insert(definition, on, name, starter.state(languageOf(definition))));
    select(name);
  };

  const join = (from: Box, to: Box) => {
    const scopeOf = (box: Box) =>
      pathId(
        box.kind === "state"
          ? scopePath(box.state)
          : box.kind === "gap"
            ? box.transition.scope
            : box.scope.path,
      );
    if (to.kind === "start" || to.kind === "gap") return;
    if (scopeOf(from) !== scopeOf(to))
      return announce("A transition cannot enter or leave a branch or a Map.");
    const target = to.kind === "state" ? to.state.name : undefined;
    if (from.kind === "state") edit(connect(definition, from.state, target));
    else if (from.kind === "start" && target !== undefined)
      edit(retarget(definition, from.scope.start, target));
  };

  const editing: Editing = {
    selectedSlot: transition && slot,
    onSelectTransition: (picked) => select(undefined, pathId(picked.slot)),
    onConnect: join,
    onDrag(item) {
      dragged.current = item;
    },
    isDragging: () => dragged.current !== undefined,
    onDrop(on) {
      const item = dragged.current;
      dragged.current = undefined;
      if (item && "path" in item) edit(move(definition, item, on));
      else if (item) add(item, on);
    },
    onDelete() {
      if (state) edit(remove(definition, state));
      else if (transition) edit(disconnect(definition, transition));
      select();
    },
  };

  return (
    <DesignContext value={{ definition, scope, edit, language: languageOf(definition, state?.path) }}>
      <div className="split designer">
        <Palette
          onPick={(starter) => add(starter, transition ?? nextPlace(definition, state))}
          onDrag={(starter) => {
            dragged.current = starter;
          }}
        />
        <section className="main-pane">
          <Canvas
            scope={scope}
            selected={state?.name}
            onSelect={(picked) => select(picked?.name)}
            decorate={markProblems(problems)}
            editing={editing}
          />
          {scope.states.length === 0 && (
            <p className="canvas-hint">Drag a state here from the left, or click one to add it.</p>
          )}
          {children}
        </section>
        {state ? (
          <StateForm
            key={formKey}
            state={state}
            roleArn={roleArn}
            onRenamed={(name) => {
              setRenamed({ name, formKey });
              select(name);
            }}
            onDelete={editing.onDelete}
          />
        ) : transition ? (
          <TransitionForm transition={transition} onDelete={editing.onDelete} />
        ) : (
          <MachineForm />
        )}
      </div>
    </DesignContext>
  );
}
