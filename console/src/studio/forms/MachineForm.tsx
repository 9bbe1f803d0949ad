import { MACHINE } from "../../definition/fields";
import { useDesign } from "../design";
import { ConvertButton } from "./ConvertButton";
import { Fields, Target } from "./controls";

/** What the inspector shows when nothing is selected. */
export function MachineForm() {
  const { scope, language } = useDesign();
  return (
    <aside className="inspector" aria-label="Workflow">
      <header>
        <h2>Workflow</h2>
        <small>Select a state to edit it</small>
      </header>
      <div className="stack scroll">
        <Target label="StartAt" transition={scope.start} />
        <Fields owner={[]} specs={MACHINE} />
        {language === "JSONPath" && <ConvertButton>Convert every state to JSONata</ConvertButton>}
        <dl className="tips">
          <dt>Add</dt>
          <dd>Drag from the palette onto a transition, or click to add after the selection.</dd>
          <dt>Connect</dt>
          <dd>Drag the dot under a state to the next one.</dd>
          <dt>Move</dt>
          <dd>Drag a state onto another transition.</dd>
          <dt>Keys</dt>
          <dd>
            <kbd>↑</kbd> <kbd>↓</kbd> select, <kbd>Del</kbd> deletes, <kbd>Ctrl Z</kbd> undoes,{" "}
            <kbd>Ctrl S</kbd> saves.
          </dd>
        </dl>
      </div>
    </aside>
  );
}
