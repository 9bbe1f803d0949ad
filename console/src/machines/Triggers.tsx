import { Webhook } from "lucide-react";
import type { KeptStart } from "../api/actions";
import { call } from "../api/client";
import { LIST_POLL, useCall } from "../api/queries";
import { href } from "../app/route";
import { Payload } from "../editor/Payload";
import { DeleteButton } from "../ui/DeleteButton";
import { date } from "../ui/format";
import { Empty } from "../ui/states";
import { TableCard } from "../ui/Table";

/** What starts a machine by itself, and the starts that could not be made. */
export function Triggers({ machineArn }: { machineArn: string }) {
  const { data, error } = useCall(
    "Console.ListTriggers",
    { stateMachineArn: machineArn },
    { refetchInterval: LIST_POLL },
  );
  return (
    <>
      <TableCard
        query={{ data: data?.triggers, error }}
        columns={["Name", "Kind", "Starts on", { unseen: "Executions" }]}
        empty={
          <Empty icon={Webhook} title="No triggers">
            <p>
              A route, rule, schedule or topic in <code>stepwell.toml</code> starts this machine without a
              call to the API.
            </p>
          </Empty>
        }
      >
        {({ name, kind, description }) => (
          <tr key={name}>
            <td className="name">{name}</td>
            <td>
              <span className="tag">{kind}</span>
            </td>
            <td className="wrap">
              <code>{description}</code>
            </td>
            <td className="number">
              <a href={href("machines", machineArn, { name: `${name}_` })}>Executions</a>
            </td>
          </tr>
        )}
      </TableCard>
      {data && data.kept.length > 0 && <KeptStarts starts={data.kept} />}
    </>
  );
}

function KeptStarts({ starts }: { starts: KeptStart[] }) {
  return (
    <TableCard
      title="Starts that could not be made"
      aside={<small>Each is tried again until it starts or is discarded</small>}
      query={{ data: starts, error: null }}
      columns={["Trigger", "Reason", "Since", { unseen: "Actions" }]}
    >
      {({ id, trigger, reason, date: since, event }) => (
        <tr key={id}>
          <td className="name">{trigger}</td>
          <td className="wrap">{reason}</td>
          <td className="muted">{date(since)}</td>
          <td className="number">
            <DeleteButton
              title="Discard this start"
              action="Discard start"
              onDelete={() => call("Console.DiscardStart", { id })}
            >
              <p>No execution will be started for this event. This cannot be undone.</p>
              <Payload title="Event" text={event} />
            </DeleteButton>
          </td>
        </tr>
      )}
    </TableCard>
  );
}
