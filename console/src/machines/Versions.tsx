import { Tag } from "lucide-react";
import { useState } from "react";
import { call } from "../api/client";
import { href } from "../app/route";
import { Button } from "../ui/Button";
import { DeleteButton } from "../ui/DeleteButton";
import { FormDialog, type Submitted } from "../ui/Dialog";
import { Field } from "../ui/Field";
import { date } from "../ui/format";
import { Empty } from "../ui/states";
import { TableCard } from "../ui/Table";
import { announce } from "../ui/toast";
import { DELETION_WARNING, nameOf, useVersions } from "./releases";

export function Versions({ machineArn }: { machineArn: string }) {
  const versions = useVersions(machineArn);
  const [isPublishing, setPublishing] = useState(false);
  return (
    <>
      <TableCard
        title="Versions"
        aside={
          <Button icon={Tag} onClick={() => setPublishing(true)}>
            Publish version
          </Button>
        }
        query={versions}
        columns={["Version", "Published", { unseen: "Actions" }]}
        empty={
          <Empty icon={Tag} title="No versions">
            <p>A version keeps the definition as it is now, whatever is saved later.</p>
          </Empty>
        }
      >
        {({ stateMachineVersionArn: arn, creationDate }) => (
          <tr key={arn}>
            <td className="name">
              <a href={href("machines", arn, { view: "definition" })}>Version {nameOf(arn)}</a>
            </td>
            <td className="muted">{date(creationDate)}</td>
            <td className="number">
              <DeleteButton
                title={`Delete version ${nameOf(arn)}`}
                onDelete={() => call("DeleteStateMachineVersion", { stateMachineVersionArn: arn })}
              >
                <p>{DELETION_WARNING}</p>
              </DeleteButton>
            </td>
          </tr>
        )}
      </TableCard>
      {isPublishing && <PublishDialog machineArn={machineArn} onClose={() => setPublishing(false)} />}
    </>
  );
}

export function PublishDialog({ machineArn, onClose }: { machineArn: string; onClose: () => void }) {
  const publish = async (field: Submitted) => {
    const published = await call("PublishStateMachineVersion", {
      stateMachineArn: machineArn,
      description: field("description"),
    });
    announce(`Published as version ${nameOf(published.stateMachineVersionArn)}.`);
  };
  return (
    <FormDialog title="Publish a version" action="Publish" onSubmit={publish} onClose={onClose}>
      <Field label="Description" hint="The version keeps the saved definition, and never changes.">
        <input name="description" maxLength={256} />
      </Field>
    </FormDialog>
  );
}
