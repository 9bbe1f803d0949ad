/** The calls that the console makes, with the members that it reads. Times are seconds since the epoch. */
import type { HistoryEvent } from "../history/events";

export type MachineType = "STANDARD" | "EXPRESS";
export type ExecutionStatus =
  "RUNNING" | "SUCCEEDED" | "FAILED" | "TIMED_OUT" | "ABORTED" | "PENDING_REDRIVE";

export interface MachineSummary {
  stateMachineArn: string;
  name: string;
  type: MachineType;
  creationDate: number;
}

export interface Machine extends MachineSummary {
  definition: string;
  roleArn: string;
  revisionId?: string;
  description?: string;
  loggingConfiguration?: { level?: string };
}

export interface ExecutionSummary {
  executionArn: string;
  stateMachineArn: string;
  name: string;
  status: ExecutionStatus;
  startDate: number;
  stopDate?: number;
  stateMachineVersionArn?: string;
  stateMachineAliasArn?: string;
  mapRunArn?: string;
  itemCount?: number;
  redriveCount?: number;
}

export interface Execution extends ExecutionSummary {
  input?: string;
  output?: string;
  error?: string;
  cause?: string;
  redriveStatus?: "REDRIVABLE" | "NOT_REDRIVABLE" | "REDRIVABLE_BY_MAP_RUN";
  redriveStatusReason?: string;
}

export type MapRunCounts = Record<
  "pending" | "running" | "succeeded" | "failed" | "timedOut" | "aborted" | "total",
  number
> & {
  pendingRedrive?: number;
};

interface MapRunLimits {
  maxConcurrency: number;
  toleratedFailureCount: number;
  toleratedFailurePercentage: number;
}

export interface MapRun extends MapRunLimits {
  executionArn: string;
  status: ExecutionStatus;
  startDate: number;
  stopDate?: number;
  itemCounts: MapRunCounts;
  executionCounts: MapRunCounts;
  redriveCount?: number;
}

export interface Alias {
  name: string;
  description?: string;
  routingConfiguration: { stateMachineVersionArn: string; weight: number }[];
}

export interface StateTest {
  definition: string;
  stateName?: string;
  roleArn?: string;
  input?: string;
  variables?: string;
  context?: string;
  inspectionLevel: "DEBUG";
  mock?: { result?: string; errorOutput?: { error?: string; cause?: string }; fieldValidationMode?: "NONE" };
  stateConfiguration?: { errorCausedByState?: string };
}

export type Stage =
  | "input"
  | "afterInputPath"
  | "afterParameters"
  | "afterArguments"
  | "afterItemsPath"
  | "afterItemSelector"
  | "afterItemBatcher"
  | "result"
  | "afterResultSelector"
  | "afterResultPath";

export interface StateTestResult {
  status: "SUCCEEDED" | "FAILED" | "RETRIABLE" | "CAUGHT_ERROR";
  output?: string;
  error?: string;
  cause?: string;
  nextState?: string;
  inspectionData?: Partial<Record<Stage | "variables", string>>;
}

export interface Diagnostic {
  severity: "ERROR" | "WARNING";
  message: string;
  help?: string;
  /** Offsets in UTF-16 code units, as JavaScript counts. */
  start: number;
  end: number;
}

export interface Session {
  /** The region to show until another is chosen. */
  region: string;
  account: string;
}

export interface ServiceAction {
  resource: string;
  /** The service's full name. */
  title: string;
  /** The parameters that a definition must give. */
  required: string[];
}

export interface OpenTask {
  state: string;
  token: string;
  input: string;
}

export interface Trigger {
  name: string;
  kind: string;
  description: string;
}

/** A start that a trigger could not make. */
export interface KeptStart {
  id: string;
  trigger: string;
  reason: string;
  date: number;
  event: string;
}

type OfMachine = { stateMachineArn: string };
type OfExecution = { executionArn: string };
type Page = { maxResults?: number; nextToken?: string };
type Start = OfMachine & { name?: string; input: string };
type Routing = Pick<Alias, "description" | "routingConfiguration">;
type Nothing = Record<never, never>;

/** Each action's request and response. Those named `Console.…` are Stepwell's own; the others are AWS's. */
export interface Actions {
  ListStateMachines: [Page, Page & { stateMachines: MachineSummary[] }];
  DescribeStateMachine: [OfMachine, Machine];
  CreateStateMachine: [{ name: string; definition: string; roleArn: string; type: MachineType }, OfMachine];
  UpdateStateMachine: [OfMachine & { definition?: string; roleArn?: string }, { revisionId?: string }];
  DeleteStateMachine: [OfMachine, Nothing];
  ListTagsForResource: [{ resourceArn: string }, { tags?: { key: string; value: string }[] }];
  TestState: [StateTest, StateTestResult];

  PublishStateMachineVersion: [OfMachine & { description?: string }, { stateMachineVersionArn: string }];
  ListStateMachineVersions: [
    OfMachine & Page,
    Page & { stateMachineVersions: { stateMachineVersionArn: string; creationDate: number }[] },
  ];
  DeleteStateMachineVersion: [{ stateMachineVersionArn: string }, Nothing];
  ListStateMachineAliases: [
    OfMachine & Page,
    Page & { stateMachineAliases: { stateMachineAliasArn: string }[] },
  ];
  DescribeStateMachineAlias: [{ stateMachineAliasArn: string }, Alias];
  CreateStateMachineAlias: [Routing & { name: string }, Nothing];
  UpdateStateMachineAlias: [Routing & { stateMachineAliasArn: string }, Nothing];
  DeleteStateMachineAlias: [{ stateMachineAliasArn: string }, Nothing];

  StartExecution: [Start, OfExecution];
  StopExecution: [OfExecution & { error?: string; cause?: string }, Nothing];
  RedriveExecution: [OfExecution, Nothing];
  DescribeExecution: [OfExecution, Execution];
  DescribeStateMachineForExecution: [OfExecution, { definition: string }];
  ListExecutions: [
    Page & { stateMachineArn?: string; mapRunArn?: string; statusFilter?: string },
    Page & { executions: ExecutionSummary[] },
  ];
  GetExecutionHistory: [OfExecution & Page & { reverseOrder?: boolean }, Page & { events: HistoryEvent[] }];
  DescribeMapRun: [{ mapRunArn: string }, MapRun];
  UpdateMapRun: [{ mapRunArn: string } & MapRunLimits, Nothing];

  ListActivities: [
    Page,
    Page & { activities: { activityArn: string; name: string; creationDate: number }[] },
  ];
  CreateActivity: [{ name: string }, Nothing];
  DeleteActivity: [{ activityArn: string }, Nothing];
  SendTaskSuccess: [{ taskToken: string; output: string }, Nothing];
  SendTaskFailure: [{ taskToken: string; error?: string; cause?: string }, Nothing];

  "Console.GetSession": [Nothing, Session];
  "Console.CountExecutions": [OfMachine, { counts: Partial<Record<ExecutionStatus, number>>; limit: number }];
  "Console.ListTestCases": [OfMachine, { testCases: string[] }];
  "Console.GetOrigin": [OfExecution, { testCase: string | null; trigger: Trigger | null }];
  "Console.ListTriggers": [OfMachine, { triggers: Trigger[]; kept: KeptStart[] }];
  "Console.DiscardStart": [{ id: string }, Nothing];
  "Console.ListOpenTasks": [OfExecution, { tasks: OpenTask[] }];
  "Console.ListExpressExecutions": [OfMachine, { executions: ExecutionSummary[] }];
  "Console.DescribeExpressExecution": [
    OfExecution,
    { execution: Execution; definition: string; events: HistoryEvent[] },
  ];
  "Console.ExportTestCase": [OfExecution & { definitionFile?: string }, { text: string }];
  "Console.Diagnose": [{ definition: string; type: MachineType }, { diagnostics: Diagnostic[] }];
  "Console.ReadYaml": [{ text: string }, { definition: string }];
  "Console.ConvertToJsonata": [
    { definition: string; states?: string[] },
    { definition: string; problems: string[] },
  ];
  "Console.SearchActions": [{ query: string }, { actions: ServiceAction[] }];
}

export type Action = keyof Actions;
export type Request<A extends Action> = Actions[A][0];
export type Response<A extends Action> = Actions[A][1];
