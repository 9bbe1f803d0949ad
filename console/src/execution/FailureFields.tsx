import type { Submitted } from "../ui/Dialog";
import { Field } from "../ui/Field";

/** The error and the cause that a stop or a task's failure is given. */
export function FailureFields({ hint }: { hint?: string }) {
  return (
    <>
      <Field label="Error" hint={hint}>
        <input name="error" />
      </Field>
      <Field label="Cause">
        <input name="cause" />
      </Field>
    </>
  );
}

export const failureIn = (field: Submitted) => ({ error: field("error"), cause: field("cause") });
