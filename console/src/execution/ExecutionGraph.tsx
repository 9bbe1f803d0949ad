import { ChevronLeft, ChevronRight } from "lucide-react";
import { useMemo } from "react";
import { href } from "../app/route";
import type { State } from "../definition/outline";
import { Canvas } from "../graph/Canvas";
import type { Decoration } from "../graph/scene";
import { momentOf, type Sighting } from "../history/moment";
import { endOf, lineage, statusAt, type Thread, visitAt } from "../history/trace";
import { Button } from "../ui/Button";
import { count, duration } from "../ui/format";
import { announce } from "../ui/toast";
import { focusOn, type Playback, timeOf } from "./playback";

export function ExecutionGraph({ playback }: { playback: Playback }) {
  const { scope, trace, at, place } = playback;
  const moment = useMemo(() => momentOf(trace, at, place), [trace, at, place]);
  const selected = visitAt(place);

  /** Keeps the same state selected in the newly shown iteration, if it got that far. */
  const show = (thread: Thread) => {
    const name = lineage(selected).find((visit) => visit.thread.parent === thread.parent)?.name;
    focusOn(
      thread.visits.findLast((visit) => visit.name === name && visit.began <= at)?.began ?? thread.began,
    );
  };

  const decorate = (state: State): Decoration | undefined => {
    const sighting = moment.states.get(state.name);
    if (!sighting) return undefined;
    const { visit, status, visits, attempts, iterations } = sighting;
    const end = endOf(visit, at);
    const notes = [
      end !== undefined && duration(timeOf(trace, end) - timeOf(trace, visit.began)),
      attempts > 1 && count(attempts, "attempt"),
      visits > 1 && count(visits, "visit"),
    ];
    const note = [attempts > 1 || visits > 1 ? undefined : state.summary, ...notes]
      .filter(Boolean)
      .join(" · ");
    return {
      status,
      note,
      control: visit.mapRunArn ? (
        <a className="iterations nopan" href={href("map-runs", visit.mapRunArn)}>
          Map Run
          <ChevronRight size={14} />
        </a>
      ) : (
        iterations && <IterationPicker map={state.name} at={at} {...iterations} onPick={show} />
      ),
    };
  };

  const select = (state: State | undefined) => {
    const sighting = state && moment.states.get(state.name);
    if (state && !sighting) announce(`This execution has not entered ${state.name} at this point.`);
    else focusOn(sighting?.visit.began ?? 0);
  };
  return (
    <Canvas
      scope={scope}
      selected={selected?.name}
      onSelect={select}
      decorate={decorate}
      isTaken={moment.isTaken}
      canSelect={(state) => moment.states.has(state.name)}
    />
  );
}

type PickerProps = NonNullable<Sighting["iterations"]> & {
  map: string;
  at: number;
  onPick: (thread: Thread) => void;
};

function IterationPicker({ map, threads, shown, at, onPick }: PickerProps) {
  const place = threads.indexOf(shown);
  const pick = (thread: Thread | undefined) => thread && onPick(thread);
  const failed = threads.filter((thread) => statusAt(thread, at) === "failed");
  return (
    <fieldset className="iterations nopan" aria-label={`Iterations of ${map}`}>
      {failed.length > 0 && !failed.includes(shown) && (
        <button type="button" className="badge" data-status="failed" onClick={() => pick(failed[0])}>
          #{failed[0]?.index}
        </button>
      )}
      <Button
        tone="quiet"
        data-size="small"
        icon={ChevronLeft}
        label="Previous iteration"
        disabled={place === 0}
        onClick={() => pick(threads[place - 1])}
      />
      <small>#</small>
      <input
        aria-label="Iteration"
        inputMode="numeric"
        data-status={statusAt(shown, at)}
        value={shown.index}
        onFocus={(event) => event.target.select()}
        onChange={(event) => pick(threads.find(({ index }) => index === Number(event.target.value)))}
      />
      <small>
        {count(place + 1)}/{count(threads.length)}
      </small>
      <Button
        tone="quiet"
        data-size="small"
        icon={ChevronRight}
        label="Next iteration"
        disabled={place === threads.length - 1}
        onClick={() => pick(threads[place + 1])}
      />
    </fieldset>
  );
}
