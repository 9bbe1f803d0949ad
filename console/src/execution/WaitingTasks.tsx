import { useEffect, useState } from "react";
import type { Execution, OpenTask } from "../api/actions";
import { parseArn } from "../api/arn";
import { call } from "../api/client";
import { useCall } from "../api/queries";
import { JsonInput } from "../editor/JsonInput";
import { Payload } from "../editor/Payload";
import { Button, CopyButton } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Field } from "../ui/Field";
import { Notice } from "../ui/states";
import { Tabs } from "../ui/Tabs";
import { FailureFields, failureIn } from "./FailureFields";

/** Offers to answer the tasks that wait for their token. `version` changes whenever the history grows. */
export function WaitingTasks({
  execution: { executionArn },
  version,
}: {
  execution: Execution;
  version: number;
}) {
  const { data, refetch } = useCall("Console.ListOpenTasks", { executionArn }, { enabled: false });
  const isStandard = parseArn(executionArn).kind === "execution";
  useEffect(() => {
    if (isStandard && version > 0) void refetch({ cancelRefetch: false });
  }, [isStandard, version, refetch]);
  // The dialog keeps the tasks as they were, so that its token cannot change under the user.
  const [answering, setAnswering] = useState<OpenTask[]>();
  const tasks = data?.tasks ?? [];
  const title =
    tasks.length === 1
      ? `${tasks[0]?.state} is waiting for an answer`
      : `${tasks.length} tasks are waiting for an answer`;
  return (
    <>
      {tasks.length > 0 && (
        <Notice
          tone="running"
          title={title}
          actions={<Button onClick={() => setAnswering(tasks)}>Answer</Button>}
        />
      )}
      {answering && <AnswerDialog tasks={answering} onClose={() => setAnswering(undefined)} />}
    </>
  );
}

function AnswerDialog({ tasks, onClose }: { tasks: OpenTask[]; onClose: () => void }) {
  const [index, setIndex] = useState(0);
  const [outcome, setOutcome] = useState<"success" | "failure">("success");
  const [output, setOutput] = useState("{}");
  const { token: taskToken = "", input = "", state } = tasks[index] ?? {};
  return (
    <FormDialog
      title={`Answer ${state}`}
      action={`Send ${outcome}`}
      onClose={onClose}
      onSubmit={(field) =>
        outcome === "success"
          ? call("SendTaskSuccess", { taskToken, output })
          : call("SendTaskFailure", { taskToken, ...failureIn(field) })
      }
    >
      {tasks.length > 1 && (
        <Field label="Task">
          <select value={index} onChange={(event) => setIndex(Number(event.target.value))}>
            {tasks.map((task, each) => (
              <option key={task.token} value={each}>
                {each + 1}. {task.state}
              </option>
            ))}
          </select>
        </Field>
      )}
      <Payload title="The task's input" text={input} />
      <div className="row spread">
        <Tabs
          label="Outcome"
          look="pills"
          tabs={{ success: "Success", failure: "Failure" }}
          value={outcome}
          onChange={setOutcome}
        />
        <span className="row muted">
          Task token <CopyButton text={taskToken} label="Copy the task token" />
        </span>
      </div>
      {outcome === "success" ? (
        <JsonInput label="Output" value={output} onChange={setOutput} />
      ) : (
        <FailureFields />
      )}
    </FormDialog>
  );
}
