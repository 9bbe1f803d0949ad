/** Builds a trace from a flat history. `previousEventId` ties each event to its thread. */
import { allStates, type Scope } from "../definition/outline";
import { detailsOf, type HistoryEvent } from "./events";
import {
  type Attempt,
  lineage,
  type Place,
  type Run,
  type Status,
  statusAt,
  type Thread,
  type Trace,
  type Visit,
  visitAt,
} from "./trace";

export function readTrace(events: HistoryEvent[], machine: Scope): Trace {
  const reader = new Reader(machine);
  for (const event of events) reader.places[event.id] = reader.read(event);
  const { root, visits, places, culprit } = reader;
  return { events, root, visits, places, culprit };
}

const newThread = (began: number, index: number, parent?: Visit): Thread => ({
  began,
  index,
  parent,
  visits: [],
  changes: [],
});

const isRunning = (run: Run) => statusAt(run) === "running";

const innerThreads = (visit: Visit): Thread[] => [...(visit.attempts.at(-1)?.threads.values() ?? [])];

class Reader {
  readonly root = newThread(1, 0);
  readonly visits = new Map<number, Visit>();
  readonly places: Place[] = [];
  culprit?: Visit;
  /** For each nested state, the state around it and which of its scopes holds it. */
  private readonly homes = new Map<string, { parent: string; type: string; index: number }>();
  /** Visits that a redrive has resumed, and that have logged nothing since, outermost first. */
  private resumed: Visit[] = [];
  /** The visit whose error ended each thread, where one did. */
  private readonly blamed = new Map<Thread, Visit>();
  private now = 0;

  constructor(machine: Scope) {
    for (const { name: parent, type, scopes } of allStates(machine)) {
      scopes.forEach((scope, index) => {
        for (const { name } of scope.states) this.homes.set(name, { parent, type, index });
      });
    }
  }

  read(event: HistoryEvent): Place {
    this.now = event.id;
    const before = this.places[event.previousEventId ?? 0] ?? { thread: this.root };
    const { type } = event;
    if (type.startsWith("Execution")) return this.execution(event, before);
    if (type.startsWith("MapIteration")) return this.iteration(event, before);
    // These point at the failure that caused them, not at their own state. That failure says what was cut short.
    if (type.endsWith("Aborted")) return before;
    const visit = type.endsWith("StateEntered") ? this.enter(event, before) : this.owner(event, before);
    if (!visit) return before;
    visit.events.push(event.id);
    if (type.endsWith("StateExited")) this.exit(visit, before);
    else if (!type.endsWith("StateEntered")) this.progress(visit, event, before);
    if (this.resumed.length > 0) this.resumed = this.resumed.filter((other) => other !== visit);
    return { thread: visit.thread, visit };
  }

  private mark(run: Run, status: Status) {
    if (statusAt(run) !== status) run.changes.push({ at: this.now, status });
  }

  /** The nearest visit that passes `test`, looking outward from `place` and then at what a redrive resumed. */
  private find(place: Place, test: (visit: Visit) => boolean): Visit | undefined {
    // A resumed branch's first event points at the event that restarted the Parallel around it.
    if (place.visit?.type === "Parallel" && !this.resumed.includes(place.visit)) {
      const branch = this.resumed.find((visit) => visit.thread.parent === place.visit && test(visit));
      if (branch) return branch;
    }
    for (let visit = visitAt(place); visit; visit = visit.thread.parent) {
      if (test(visit)) return visit;
    }
    return this.resumed.find(test);
  }

  private enter(event: HistoryEvent, before: Place): Visit {
    const { name = "" } = detailsOf(event);
    const thread = this.threadFor(name, before);
    const type = event.type.replace("StateEntered", "");
    const visit: Visit = { name, type, thread, began: event.id, changes: [], events: [], attempts: [] };
    const previous = thread.visits.at(-1);
    if (previous && isRunning(previous)) this.supersede(previous);
    this.mark(thread, "running");
    thread.visits.push(visit);
    this.visits.set(event.id, visit);
    return visit;
  }

  private threadFor(name: string, before: Place): Thread {
    const home = this.homes.get(name);
    if (!home) return this.root;
    if (home.type === "Map") {
      for (let thread: Thread | undefined = before.thread; thread; thread = thread.parent?.thread) {
        if (thread.parent?.name === home.parent) return thread;
      }
      return this.resumed.find((visit) => visit.name === name)?.thread ?? before.thread;
    }
    const parent = this.find(before, (visit) => visit.name === home.parent);
    return parent ? this.innerThread(parent, home.index) : before.thread;
  }

  private innerThread(parent: Visit, index: number): Thread {
    const { threads } = parent.attempts.at(-1) ?? this.begin(parent);
    const thread = threads.get(index) ?? newThread(this.now, index, parent);
    threads.set(index, thread);
    return thread;
  }

  private begin(visit: Visit): Attempt {
    const attempt = { began: this.now, threads: new Map() };
    visit.attempts.push(attempt);
    return attempt;
  }

  /** The interpreter's own errors say which visit raised them. */
  private raiser(event: HistoryEvent): Visit | undefined {
    const visit = this.visits.get(
      Number(/\(entered at the event id #(\d+)\)/.exec(detailsOf(event).cause ?? "")?.[1]),
    );
    return visit && isRunning(visit) ? visit : undefined;
  }

  /** The visit that an event belongs to. Most events name no state, only a kind of state. */
  private owner(event: HistoryEvent, before: Place): Visit | undefined {
    // This one points at the event before its state was entered.
    const raiser = event.type === "EvaluationFailed" && this.raiser(event);
    if (raiser) return raiser;
    const details: { name?: string; state?: string } = detailsOf(event);
    const name = details.name ?? details.state;
    if (name !== undefined)
      return this.find(before, (visit) => visit.name === name && visit.exited === undefined);
    const type = /^(Map|Parallel)/.exec(event.type)?.[1] ?? "Task";
    return this.find(before, (visit) => visit.type === type && isRunning(visit));
  }

  private progress(visit: Visit, event: HistoryEvent, before: Place) {
    const { error, cause, mapRunArn } = detailsOf(event);
    const { type } = event;
    const attempt = visit.attempts.at(-1);
    visit.mapRunArn = mapRunArn ?? visit.mapRunArn;
    if (type.endsWith("StateStarted") && attempt?.threads.size && this.resumed.includes(visit)) {
      // Unlike a retry, a redrive keeps the threads that succeeded.
      attempt.ended = attempt.failure = undefined;
    } else if (/(Scheduled|StateStarted)$/.test(type)) {
      if (attempt && attempt.ended === undefined) this.failAttempt(visit, before);
      this.begin(visit);
      visit.failure = undefined;
    } else if (type.endsWith("StateFailed")) {
      this.failAttempt(visit, before);
      this.mark(visit, "failed");
    } else if (/(Failed|TimedOut)$/.test(type)) {
      visit.failure = { error, cause, at: this.now };
      if (attempt && attempt.ended === undefined)
        Object.assign(attempt, { ended: this.now, failure: { error, cause } });
    } else if (type.endsWith("Succeeded")) {
      if (attempt) attempt.ended = this.now;
      for (const thread of innerThreads(visit)) if (isRunning(thread)) this.mark(thread, "succeeded");
    }
  }

  private exit(visit: Visit, before: Place) {
    if (innerThreads(visit).some(isRunning)) this.failAttempt(visit, before);
    visit.exited = this.now;
    this.mark(visit, visit.failure ? "caught" : "succeeded");
  }

  private iteration(event: HistoryEvent, before: Place): Place {
    const { name, index = 0 } = detailsOf(event);
    const map = this.find(before, (visit) => visit.name === name);
    if (!map) return before;
    const thread = this.innerThread(map, index);
    if (event.type === "MapIterationFailed") this.fail([thread], before);
    else if (event.type === "MapIterationAborted") this.abort(thread);
    else this.mark(thread, event.type === "MapIterationStarted" ? "running" : "succeeded");
    // A redriven iteration goes on from the state that it had reached.
    const reached = event.type === "MapIterationStarted" ? thread.visits.at(-1) : undefined;
    return { thread, visit: reached };
  }

  private execution(event: HistoryEvent, before: Place): Place {
    const { error, cause } = detailsOf(event);
    if (event.type === "ExecutionSucceeded") this.mark(this.root, "succeeded");
    else if (event.type === "ExecutionRedriven") {
      this.culprit = undefined;
      this.resumed = [];
      this.resume(this.root);
    } else if (event.type === "ExecutionFailed") {
      const named = this.raiser(event);
      this.culprit = this.fail([this.root], named ? { thread: named.thread, visit: named } : before);
      for (const visit of lineage(this.culprit))
        visit.failure = { at: visit.failure?.at ?? this.now, error, cause };
    } else if (event.type !== "ExecutionStarted") this.abort(this.root);
    return { thread: this.root };
  }

  private failAttempt(visit: Visit, before: Place) {
    const culprit = this.fail(innerThreads(visit), before);
    const { error, cause } = culprit?.failure ?? visit.failure ?? {};
    visit.failure ??= { error, cause, at: this.now };
    const attempt = visit.attempts.at(-1);
    if (attempt) Object.assign(attempt, { ended: attempt.ended ?? this.now, failure: { error, cause } });
  }

  /** One of `threads` has failed and the others are cut short. Returns the innermost visit at fault. */
  private fail(threads: Thread[], hint: Place): Visit | undefined {
    const hinted = new Set(lineage(hint.visit));
    const suspicion = (thread: Thread) => {
      const last = thread.visits.at(-1);
      if (statusAt(thread) === "failed") return 4;
      if (!last || !isRunning(thread) || last.exited !== undefined) return 0;
      return hinted.has(last) ? 3 : last.failure || last.type === "Fail" ? 2 : 1;
    };
    const faulty = threads.reduce<Thread | undefined>(
      (a, b) => (a && suspicion(a) >= suspicion(b) ? a : b),
      undefined,
    );
    const isKnown = faulty !== undefined && (suspicion(faulty) > 0 || threads.length === 1);
    for (const thread of threads) if (!isKnown || thread !== faulty) this.abort(thread);
    if (!isKnown || statusAt(faulty) === "succeeded") return undefined;
    if (!isRunning(faulty)) return this.blamed.get(faulty);

    this.mark(faulty, "failed");
    const last = faulty.visits.at(-1);
    if (!last || last.exited !== undefined) return undefined;
    const culprit = this.fail(innerThreads(last), hint) ?? last;
    this.mark(last, "failed");
    this.closeAttempt(last);
    this.blamed.set(faulty, culprit);
    return culprit;
  }

  private abort(thread: Thread) {
    if (!isRunning(thread)) return;
    const last = thread.visits.at(-1);
    // A branch logs no end of its own: one whose last state has exited was done.
    const wasDone = thread.parent?.type === "Parallel" && last?.exited !== undefined;
    this.mark(thread, wasDone ? "succeeded" : "aborted");
    if (!last || last.exited !== undefined) return;
    for (const inner of innerThreads(last)) this.abort(inner);
    if (isRunning(last)) this.mark(last, "aborted");
    this.closeAttempt(last);
  }

  private closeAttempt(visit: Visit) {
    const attempt = visit.attempts.at(-1);
    if (attempt) attempt.ended ??= this.now;
  }

  /** A redrive has begun a thread anew where it might have resumed it, so what it was doing stays as it ended. */
  private supersede(visit: Visit) {
    visit.changes.pop();
    this.resumed = this.resumed.filter((other) => other !== visit);
    for (const thread of innerThreads(visit).filter(isRunning)) {
      thread.changes.pop();
      const last = thread.visits.at(-1);
      if (last && isRunning(last)) this.supersede(last);
    }
  }

  private resume(thread: Thread) {
    if (statusAt(thread) === "succeeded") return;
    this.mark(thread, "running");
    const last = thread.visits.at(-1);
    if (!last || last.exited !== undefined) return;
    this.mark(last, "running");
    last.failure = undefined;
    this.resumed.push(last);
    for (const inner of innerThreads(last).sort((a, b) => a.index - b.index)) this.resume(inner);
  }
}
