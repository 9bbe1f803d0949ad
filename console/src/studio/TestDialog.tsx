import { FlaskConical } from "lucide-react";
import { useState } from "react";
import type { StateTest, StateTestResult } from "../api/actions";
import { defaultRole } from "../api/arn";
import { call } from "../api/client";
import { useAccount } from "../api/queries";
import { canFail } from "../definition/fields";
import type { State } from "../definition/outline";
import { JsonInput } from "../editor/JsonInput";
import { Payload } from "../editor/Payload";
import { Stages } from "../execution/VisitData";
import { print } from "../json/text";
import { at } from "../json/value";
import { FormDialog } from "../ui/Dialog";
import { Field } from "../ui/Field";
import { Empty, Notice } from "../ui/states";
import { Tabs } from "../ui/Tabs";
import { useDesign } from "./design";

const OUTCOMES = {
  SUCCEEDED: ["succeeded", "Succeeded"],
  CAUGHT_ERROR: ["caught", "Error caught"],
  RETRIABLE: ["caught", "Would be retried"],
  FAILED: ["failed", "Failed"],
} as const;

interface Setup {
  input: string;
  variables: string;
  mock: "result" | "error" | "none";
  result: string;
  error: string;
}

/** What each state was last tested with, since testing goes back and forth with editing. */
const lastSetups = new Map<string, Setup>();

/** Runs one state of the unsaved definition. A Task is mocked unless the user asks for the real call. */
export function TestDialog({
  state,
  roleArn,
  onClose,
}: {
  state: State;
  roleArn?: string;
  onClose: () => void;
}) {
  const { definition } = useDesign();
  const role = defaultRole(useAccount());
  const isTask = state.type === "Task";
  const result = isTask ? "{}" : JSON.stringify(state.scopes.map(() => ({})));
  const [setup, setSetup] = useState<Setup>(
    lastSetups.get(state.name) ?? {
      input: "{}",
      variables: "{}",
      mock: "result",
      result,
      error: "States.TaskFailed",
    },
  );
  const [outcome, setOutcome] = useState<StateTestResult>();
  const bind = <K extends keyof Setup>(key: K) => ({
    value: setup[key],
    onChange: (value: Setup[K]) => setSetup({ ...setup, [key]: value }),
  });

  const run = async () => {
    lastSetups.set(state.name, setup);
    setOutcome(undefined);
    const request: StateTest = {
      definition: print(definition),
      stateName: state.name,
      roleArn: roleArn ?? role,
      input: setup.input.trim() || "{}",
      variables: setup.variables.trim() || "{}",
      inspectionLevel: "DEBUG",
    };
    if (canFail(state.type) && setup.mock === "result")
      request.mock = { result: setup.result, fieldValidationMode: "NONE" };
    if (canFail(state.type) && setup.mock === "error") {
      request.mock = { errorOutput: { error: setup.error } };
      if (!isTask) request.stateConfiguration = { errorCausedByState: state.scopes[0]?.start.to };
    }
    setOutcome(await call("TestState", request));
  };

  const mocks = {
    result: "Mock a result",
    error: "Mock an error",
    ...(isTask && { none: "Call it for real" }),
  };
  const [tone, title] = OUTCOMES[outcome?.status ?? "FAILED"];
  const variables = outcome?.inspectionData?.variables;
  return (
    <FormDialog
      title={`Test ${state.name}`}
      action="Run test"
      isWide
      staysOpen
      onSubmit={run}
      onClose={onClose}
    >
      <div className="columns">
        <div className="stack">
          <JsonInput label="Input" {...bind("input")} />
          <JsonInput label="Variables" {...bind("variables")} />
          {canFail(state.type) && (
            <>
              <Tabs label="Mock" look="pills" tabs={mocks} {...bind("mock")} />
              {setup.mock === "result" && <JsonInput label="Result" {...bind("result")} />}
              {setup.mock === "error" && (
                <Field label="Error">
                  <input
                    value={setup.error}
                    onChange={(event) => bind("error").onChange(event.target.value)}
                  />
                </Field>
              )}
            </>
          )}
        </div>
        <section className="stack" aria-label="Outcome">
          {outcome ? (
            <>
              <Notice
                tone={tone}
                title={title + (outcome.nextState ? `, and goes to ${outcome.nextState}` : "")}
              >
                {[outcome.error, outcome.cause].filter(Boolean).join(": ")}
              </Notice>
              <Stages
                state={at(definition, ...state.path)}
                data={{ ...outcome.inspectionData, input: undefined, output: outcome.output }}
              />
              {variables && variables !== "{}" && <Payload title="Variables afterward" text={variables} />}
            </>
          ) : (
            <Empty icon={FlaskConical} title="Not run yet">
              <p>The state runs alone, and its data is shown at each stage.</p>
            </Empty>
          )}
        </section>
      </div>
    </FormDialog>
  );
}
