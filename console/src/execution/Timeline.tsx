import { ChevronDown, ChevronRight } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { endOf, lineage, statusAt, type Thread, type Visit, visitAt } from "../history/trace";
import { count, duration, now } from "../ui/format";
import { Rows } from "../ui/Rows";
import { StatusIcon } from "../ui/Status";
import { focusOn, type Playback, timeOf } from "./playback";

interface Row {
  run: Visit | Thread;
  /** A branch begins at the same event as its first state, so an event id alone does not name a row. */
  key: string;
  title: string;
  depth: number;
  isOpen?: boolean;
}

const isVisit = (run: Visit | Thread): run is Visit => "name" in run;

/** Every visit as a bar in time, nested as the states are. */
export function Timeline({ playback }: { playback: Playback }) {
  const { trace, at, place, execution } = playback;
  const [toggled, setToggled] = useState<ReadonlyMap<string, boolean>>(new Map());
  const rows = useMemo(() => {
    const inFocus = new Set([place?.thread, ...lineage(visitAt(place)).map(({ thread }) => thread)]);
    return flatten(
      trace.root,
      (key, run) => toggled.get(key) ?? (isVisit(run) || run.parent?.type === "Parallel" || inFocus.has(run)),
    );
  }, [trace, place, toggled]);
  const [picked, setPicked] = useState<string>();
  const focused = place?.visit ?? place?.thread;
  const pickedRow = rows.findIndex(({ run, key }) => key === picked && run.began === playback.focus);
  const selected = pickedRow >= 0 ? pickedRow : rows.findIndex(({ run }) => run === focused);
  const setOpen = (row: Row | undefined, isOpen: boolean) =>
    row && setToggled(new Map(toggled).set(row.key, isOpen));

  const first = timeOf(trace, 1);
  const last = Math.max(timeOf(trace, trace.events.length), execution.status === "RUNNING" ? now() : 0);
  const share = (time: number) => `${(100 * (time - first)) / (last - first || 1)}%`;
  const timeAt = (event: number | undefined) => (event === undefined ? last : timeOf(trace, event));
  const bar = (from: number, to: number | undefined, kind: string, title: string): ReactNode => (
    <i
      key={`${kind}${from}`}
      data-status={kind}
      title={`${title}: ${duration(timeAt(to) - timeAt(from))}`}
      style={{ left: share(timeAt(from)), width: share(first + timeAt(to) - timeAt(from)) }}
    />
  );
  const bars = (run: Visit | Thread): ReactNode => {
    const attempts = isVisit(run) ? run.attempts : [];
    if (!attempts.some(({ failure }) => failure)) return bar(run.began, endOf(run), statusAt(run), "Ran");
    return attempts.map(({ began, ended, failure }, index) => {
      const next = attempts[index + 1]?.began ?? endOf(run);
      const isRedriven = run.changes.some(
        (change) => change.status === "running" && change.at > began && change.at <= (next ?? 0),
      );
      const waited = ended !== undefined && failure && (index + 1 < attempts.length || next === undefined);
      return [
        waited && bar(ended, next, "backoff", isRedriven ? "Stopped until the redrive" : "Backoff"),
        bar(
          began,
          ended,
          failure ? "failed" : statusAt(run),
          `Attempt ${index + 1}${failure?.error ? ` (${failure.error})` : ""}`,
        ),
      ];
    });
  };

  return (
    <div className="timeline">
      <div className="rows-header">
        <span>State</span>
        <span className="number">Duration</span>
        <span className="scale">
          {[0, 0.25, 0.5, 0.75, 1].map((part) => (
            <span key={part}>{duration((last - first) * part)}</span>
          ))}
        </span>
      </div>
      <Rows
        label="Timeline"
        items={rows}
        selected={selected}
        onSelect={({ run, key }) => {
          setPicked(key);
          focusOn(run.began);
        }}
        onKeyDown={({ key }) =>
          (key === "ArrowLeft" || key === "ArrowRight") && setOpen(rows[selected], key === "ArrowRight")
        }
      >
        {(row) => {
          const { run, title, depth, isOpen } = row;
          const attempts = isVisit(run) ? run.attempts.length : 0;
          return (
            <>
              <span className="row" style={{ paddingLeft: depth * 16 }} data-future={run.began > at}>
                <button
                  type="button"
                  className="twisty"
                  tabIndex={-1}
                  disabled={isOpen === undefined}
                  aria-label={isOpen ? "Collapse" : "Expand"}
                  onClick={(event) => {
                    event.stopPropagation();
                    setOpen(row, !isOpen);
                  }}
                >
                  {isOpen ? <ChevronDown size={14} /> : <ChevronRight size={14} />}
                </button>
                <StatusIcon status={statusAt(run, run.began > at ? Infinity : at)} />
                <span className={isVisit(run) ? "clip" : "clip muted"}>{title}</span>
                {attempts > 1 && <small className="tag">{count(attempts, "attempt")}</small>}
              </span>
              <span className="number muted">{duration(timeAt(endOf(run)) - timeAt(run.began))}</span>
              <span className="track" data-future={run.began > at}>
                {bars(run)}
                {at < trace.events.length && <b style={{ left: share(timeAt(at)) }} />}
              </span>
            </>
          );
        }}
      </Rows>
    </div>
  );
}

function flatten(root: Thread, isOpen: (key: string, run: Visit | Thread) => boolean): Row[] {
  const rows: Row[] = [];
  const add = (run: Visit | Thread, title: string, depth: number, hasChildren: boolean) => {
    const key = `${isVisit(run) ? "visit" : "thread"} ${run.began}`;
    const row = { run, key, title, depth, isOpen: hasChildren ? isOpen(key, run) : undefined };
    rows.push(row);
    return row.isOpen;
  };
  const walk = (thread: Thread, depth: number) => {
    for (const visit of thread.visits) {
      if (
        !add(
          visit,
          visit.name,
          depth,
          visit.attempts.some(({ threads }) => threads.size > 0),
        )
      )
        continue;
      visit.attempts.forEach(({ threads }, attempt) => {
        for (const inner of [...threads.values()].sort((a, b) => a.index - b.index)) {
          const name = visit.type === "Map" ? `Iteration #${inner.index}` : `Branch ${inner.index + 1}`;
          const title = visit.attempts.length > 1 ? `${name}, attempt ${attempt + 1}` : name;
          if (add(inner, title, depth + 1, inner.visits.length > 0)) walk(inner, depth + 2);
        }
      });
    }
  };
  walk(root, 0);
  return rows;
}
