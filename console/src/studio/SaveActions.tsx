import { useMutation } from "@tanstack/react-query";
import { Play, Save, Tag } from "lucide-react";
import { useState } from "react";
import type { Machine, MachineType } from "../api/actions";
import { defaultRole } from "../api/arn";
import { call } from "../api/client";
import { queryClient, refresh, useAccount } from "../api/queries";
import { href, navigate, useRoute } from "../app/route";
import { StartDialog } from "../machines/StartDialog";
import { PublishDialog } from "../machines/Versions";
import { Button } from "../ui/Button";
import { FormDialog, type Submitted } from "../ui/Dialog";
import { Field } from "../ui/Field";
import { usePageKeys } from "../ui/keys";
import { announce, complain } from "../ui/toast";
import { type Draft, withPlainLineBreaks } from "./draft";

interface Props {
  machine?: Machine;
  draft: Draft;
  type: MachineType;
  onTypeChange: (type: MachineType) => void;
}

/** Save, publish and start. The last two save first, so that they act on what is on screen. */
export function SaveActions({ machine, draft, type, onTypeChange }: Props) {
  const [dialog, setDialog] = useState<"create" | "publish" | "start">();
  const close = () => setDialog(undefined);
  const role = defaultRole(useAccount());
  const { parameters } = useRoute();

  const update = useMutation({
    async mutationFn({ stateMachineArn }: Machine) {
      const { text: definition, base } = draft;
      const current = await call("DescribeStateMachine", { stateMachineArn });
      if (![base, definition].includes(withPlainLineBreaks(current.definition))) {
        refresh();
        throw new Error(
          "Not saved: someone has changed this state machine since you began. Choose whose definition to keep.",
        );
      }
      await call("UpdateStateMachine", { stateMachineArn, definition });
      queryClient.setQueryData(["DescribeStateMachine", { stateMachineArn }], { ...current, definition });
      draft.setBase(definition);
      announce("Saved.");
    },
    onError: complain,
  });
  const save = (then?: typeof dialog) => {
    if (!machine) setDialog("create");
    else if (draft.isDirty) update.mutate(machine, { onSuccess: () => setDialog(then) });
    else setDialog(then);
  };

  usePageKeys((event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    save();
  });

  const create = async (field: Submitted) => {
    const request = {
      name: field("name")?.trim() ?? "",
      roleArn: field("role")?.trim() ?? role,
      type,
      definition: draft.text,
    };
    const { stateMachineArn } = await call("CreateStateMachine", request);
    draft.forget();
    navigate(href("studio", stateMachineArn, Object.fromEntries(parameters)));
    announce(`Created ${request.name}.`);
  };

  return (
    <>
      {machine && (
        <Button icon={Tag} onClick={() => save("publish")}>
          Publish
        </Button>
      )}
      {machine && (
        <Button icon={Play} onClick={() => save("start")}>
          {draft.isDirty ? "Save and start" : "Start"}
        </Button>
      )}
      <Button
        tone="primary"
        icon={Save}
        disabled={machine && !draft.isDirty}
        aria-busy={update.isPending}
        onClick={() => save()}
      >
        Save
      </Button>
      {machine && dialog === "publish" && (
        <PublishDialog machineArn={machine.stateMachineArn} onClose={close} />
      )}
      {machine && dialog === "start" && <StartDialog machineArn={machine.stateMachineArn} onClose={close} />}
      {dialog === "create" && (
        <FormDialog title="Create state machine" action="Create" onSubmit={create} onClose={close}>
          <Field label="Name" hint="The name and the type cannot be changed later.">
            <input name="name" required maxLength={80} />
          </Field>
          <Field label="Type">
            <select value={type} onChange={(event) => onTypeChange(event.target.value as MachineType)}>
              <option value="STANDARD">Standard: durable, for up to a year</option>
              <option value="EXPRESS">Express: in memory, for up to five minutes</option>
            </select>
          </Field>
          <Field label="Role">
            <input name="role" required defaultValue={role} spellCheck={false} />
          </Field>
        </FormDialog>
      )}
    </>
  );
}
