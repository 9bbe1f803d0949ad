/**
 * A state's data at each stage of its processing. A history holds only some stages. The server works out the
 * others: TestState runs the state again, with the recorded result as its mock.
 */
import type { Execution, Stage, StateTest } from "../api/actions";
import { parseArn } from "../api/arn";
import { canFail } from "../definition/fields";
import type { State } from "../definition/outline";
import { print } from "../json/text";
import { at, type Json, JsonNumber, put } from "../json/value";
import { detailsOf } from "./events";
import { variablesAt } from "./moment";
import { statusAt, type Trace, type Visit } from "./trace";

export type StageData = Partial<Record<Stage | "output", string>>;

/** Each stage in order, with the fields that bring it about. A stage with none is always shown. */
const STAGES: [stage: keyof StageData, title: string, ...fields: string[]][] = [
  ["input", "Input"],
  ["afterInputPath", "After InputPath", "InputPath"],
  ["afterParameters", "After Parameters", "Parameters"],
  ["afterArguments", "After Arguments", "Arguments"],
  ["afterItemsPath", "After ItemsPath", "ItemsPath"],
  ["afterItemSelector", "After ItemSelector", "ItemSelector"],
  ["afterItemBatcher", "After ItemBatcher", "ItemBatcher"],
  ["result", "Result"],
  ["afterResultSelector", "After ResultSelector", "ResultSelector"],
  ["afterResultPath", "After ResultPath", "ResultPath"],
  ["output", "Output"],
];

export function stagesOf(state: Json | undefined) {
  return STAGES.flatMap(([stage, title, field]) => {
    const value = field === undefined ? undefined : at(state, field);
    if (field !== undefined && value === undefined) return [];
    return [{ stage, title, note: typeof value === "string" ? value : undefined }];
  });
}

export function recordedStages(trace: Trace, visit: Visit): StageData {
  const events = visit.events.map((id) => trace.events[id - 1]);
  const last = (type: RegExp) => detailsOf(events.findLast((event) => type.test(event?.type ?? "")));
  const scheduled = last(/Scheduled$/);
  const sent = scheduled.parameters ?? scheduled.input;
  return {
    input: last(/StateEntered$/).input,
    afterParameters: sent,
    afterArguments: sent,
    result: visit.type === "Task" ? last(/Succeeded$/).output : gathered(trace, visit),
    output: last(/StateExited$/).output,
  };
}

/** The result of a Parallel or an inline Map: the last output of each of its threads. */
function gathered(trace: Trace, visit: Visit): string | undefined {
  const attempt = visit.attempts.at(-1);
  if (attempt?.ended === undefined || attempt.failure || visit.mapRunArn) return undefined;
  const threads = [...attempt.threads.values()].sort((a, b) => a.index - b.index);
  if (threads.some((thread) => statusAt(thread) !== "succeeded")) return undefined;
  const outputs = threads.map(
    ({ visits }) => detailsOf(trace.events[(visits.at(-1)?.exited ?? 0) - 1]).output,
  );
  return outputs.includes(undefined) ? undefined : `[${outputs.join(",")}]`;
}

interface Rerun {
  trace: Trace;
  visit: Visit;
  execution: Execution;
  definition: Json;
  state: State;
}

/** The TestState request that runs a visit again. It never calls a service, and never waits. */
export function rerun({ trace, visit, execution, definition, state }: Rerun): StateTest {
  const { input, result } = recordedStages(trace, visit);
  const variables = [...variablesAt(trace, visit.thread, visit.began)].map(
    ([name, { value }]) => `${JSON.stringify(name)}:${value}`,
  );
  const instant = state.type === "Wait" ? withoutDelay(definition, state) : definition;
  const request: StateTest = {
    definition: print(instant, ""),
    stateName: state.name,
    input,
    variables: `{${variables.join(",")}}`,
    inspectionLevel: "DEBUG",
  };
  if (!canFail(state.type)) return request;

  const time = (seconds = 0) => new Date(Math.round(seconds * 1000)).toISOString();
  const context = JSON.stringify({
    Execution: {
      Id: execution.executionArn,
      Name: execution.name,
      Input: JSON.parse(execution.input ?? "{}"),
      RoleArn: detailsOf(trace.events[0]).roleArn,
      StartTime: time(execution.startDate),
    },
    State: { Name: state.name, EnteredTime: time(trace.events[visit.began - 1]?.timestamp) },
    StateMachine: { Id: execution.stateMachineArn, Name: parseArn(execution.stateMachineArn).name },
  });
  if (result !== undefined) return { ...request, context, mock: { result, fieldValidationMode: "NONE" } };
  // With no result to give it, an error stops the state once its input has been processed.
  const errorCausedByState = state.scopes[0]?.start.to;
  return {
    ...request,
    context,
    mock: { errorOutput: { error: "NoResult" } },
    stateConfiguration: errorCausedByState ? { errorCausedByState } : undefined,
  };
}

function withoutDelay(definition: Json, { path }: State): Json {
  const cleared = ["Timestamp", "SecondsPath", "TimestampPath"].reduce(
    (json, field) => put(json, [...path, field], undefined),
    definition,
  );
  return put(cleared, [...path, "Seconds"], new JsonNumber("0"));
}
