/**
 * A history as a tree: threads (the execution, a branch, an iteration) hold visits to states, and visits hold
 * attempts and inner threads. A moment in it is an event's id.
 */
import type { HistoryEvent } from "./events";

export type Status = "running" | "succeeded" | "caught" | "failed" | "aborted";

export interface Failure {
  error?: string;
  cause?: string;
}

/** Something whose status changes as the execution goes on. */
export interface Run {
  began: number;
  changes: { at: number; status: Status }[];
}

export interface Thread extends Run {
  parent?: Visit;
  /** Which branch or iteration it is. */
  index: number;
  visits: Visit[];
}

export interface Visit extends Run {
  name: string;
  type: string;
  thread: Thread;
  exited?: number;
  events: number[];
  attempts: Attempt[];
  failure?: Failure & { at: number };
  mapRunArn?: string;
}

/** One call of a Task, or one run of a Map's iterations or a Parallel's branches. */
export interface Attempt {
  began: number;
  ended?: number;
  failure?: Failure;
  threads: Map<number, Thread>;
}

export interface Trace {
  events: HistoryEvent[];
  root: Thread;
  /** Every visit, by the id of the event that entered it. */
  visits: Map<number, Visit>;
  /** Where each event happened, by its id. */
  places: Place[];
  /** The innermost state whose error failed the execution. */
  culprit?: Visit;
}

export interface Place {
  thread: Thread;
  visit?: Visit;
}

/** The innermost visit at a place. Between the states of a branch or an iteration, that is the one around it. */
export const visitAt = (place: Place | undefined): Visit | undefined => place?.visit ?? place?.thread.parent;

export const statusAt = (run: Run, moment = Infinity): Status =>
  run.changes.findLast(({ at }) => at <= moment)?.status ?? "running";

/** The event at which a run stopped, unless it was still going at `moment`. */
export function endOf(run: Run, moment = Infinity): number | undefined {
  const last = run.changes.findLast(({ at }) => at <= moment);
  return last?.status === "running" ? undefined : last?.at;
}

/** A visit and the visits around it, innermost first. */
export function lineage(visit: Visit | undefined): Visit[] {
  const visits = [];
  for (let each = visit; each; each = each.thread.parent) visits.push(each);
  return visits;
}
