import { Trash2 } from "lucide-react";
import type { Transition } from "../../definition/outline";
import { Button } from "../../ui/Button";
import { Target } from "./controls";

export function TransitionForm({ transition, onDelete }: { transition: Transition; onDelete: () => void }) {
  return (
    <aside className="inspector" aria-label="Transition">
      <header>
        <h2>From {transition.from ?? "the start"}</h2>
        <Button tone="quiet" icon={Trash2} label="Delete transition" onClick={onDelete} />
      </header>
      <div className="stack scroll">
        {transition.label && <code>{transition.label}</code>}
        <Target label="Go to" transition={transition} />
        <p className="muted">Click anything in the palette to put it on this transition.</p>
      </div>
    </aside>
  );
}
