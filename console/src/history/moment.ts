/** What an execution looked like just after one of its events. */
import type { Transition } from "../definition/outline";
import { detailsOf } from "./events";
import {
  lineage,
  type Place,
  type Status,
  statusAt,
  type Thread,
  type Trace,
  type Visit,
  visitAt,
} from "./trace";

export interface Sighting {
  /** The latest visit, or the one in focus. */
  visit: Visit;
  status: Status;
  /** How often its thread has entered the state. */
  visits: number;
  attempts: number;
  /** A Map's iterations so far, and the one that the graph shows. */
  iterations?: { threads: Thread[]; shown: Thread };
}

export interface Moment {
  states: Map<string, Sighting>;
  isTaken: (transition: Transition) => boolean;
}

/** Where loops, retries or iterations offer several runs of a state, the one around `focus` is shown. */
export function momentOf(trace: Trace, at: number, focus?: Place): Moment {
  const states = new Map<string, Sighting>();
  const steps = new Set<string>();
  const step = (from: string | undefined, to: string | undefined, isCatch: boolean) =>
    JSON.stringify([from, to, isCatch]);
  const around = lineage(visitAt(focus));
  const threadsInFocus = new Set([focus?.thread, ...around.map((visit) => visit.thread)]);

  const walk = (thread: Thread) => {
    const seen = new Map<string, { visit: Visit; visits: number }>();
    let previous: Visit | undefined;
    for (const visit of thread.visits) {
      if (visit.began > at) break;
      steps.add(step(previous?.name, visit.name, previous !== undefined && statusAt(previous) === "caught"));
      const earlier = seen.get(visit.name);
      const shown = earlier && around.includes(earlier.visit) ? earlier.visit : visit;
      seen.set(visit.name, { visit: shown, visits: (earlier?.visits ?? 0) + 1 });
      previous = visit;
    }
    if (previous && statusAt(previous, at) === "succeeded") steps.add(step(previous.name, undefined, false));

    for (const [name, { visit, visits }] of seen) {
      const attempts = visit.attempts.filter(({ began }) => began <= at);
      const attempt =
        attempts.find(({ threads }) => [...threads.values()].some((each) => threadsInFocus.has(each))) ??
        attempts.at(-1);
      const threads = [...(attempt?.threads.values() ?? [])].filter(({ began }) => began <= at);
      const having = (status: Status) => threads.find((each) => statusAt(each, at) === status);
      const shown =
        visit.type === "Map" &&
        (threads.find((each) => threadsInFocus.has(each)) ??
          having("failed") ??
          having("running") ??
          threads[0]);
      const iterations = shown ? { threads, shown } : undefined;
      states.set(name, { visit, visits, status: statusAt(visit, at), attempts: attempts.length, iterations });
      for (const inner of shown ? [shown] : threads) walk(inner);
    }
  };
  walk(trace.root);
  return {
    states,
    isTaken: ({ from, to, kind, ends }) =>
      (to !== undefined || !!ends) && steps.has(step(from, to, kind === "catch")),
  };
}

export interface Variable {
  /** JSON text. */
  value: string;
  assignedBy: Visit;
}

/** The variables that a thread could read just after event `at`: its own, and those of the threads around it. */
export function variablesAt(trace: Trace, thread: Thread, at: number): Map<string, Variable> {
  const { parent } = thread;
  const variables = parent
    ? variablesAt(trace, parent.thread, Math.min(at, parent.began))
    : new Map<string, Variable>();
  for (const visit of thread.visits) {
    if (visit.began > at) break;
    if (visit.exited === undefined || visit.exited > at) continue;
    for (const [name, value] of Object.entries(
      detailsOf(trace.events[visit.exited - 1]).assignedVariables ?? {},
    )) {
      variables.set(name, { value, assignedBy: visit });
    }
  }
  return variables;
}
