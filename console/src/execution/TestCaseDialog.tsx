import type { Execution } from "../api/actions";
import { parseArn } from "../api/arn";
import { call } from "../api/client";
import { print } from "../json/text";
import type { Json } from "../json/value";
import { FormDialog, type Submitted } from "../ui/Dialog";
import { download } from "../ui/download";
import { Field } from "../ui/Field";

interface Props {
  execution: Execution;
  definition: Json;
  onClose: () => void;
}

export function TestCaseDialog({ execution: { executionArn, name }, definition, onClose }: Props) {
  const machine = parseArn(executionArn).name;
  const save = async (field: Submitted) => {
    const definitionFile = field("definition");
    const { text } = await call("Console.ExportTestCase", { executionArn, definitionFile });
    download(`${name}.test.yaml`, text);
    if (definitionFile) download(definitionFile, print(definition));
  };
  return (
    <FormDialog title="Download as a test case" action="Download" onSubmit={save} onClose={onClose}>
      <p>
        The file holds this execution's input, each task's result as a mock, and the outcome to expect. Run it
        with <code>stepwell test</code>.
      </p>
      <Field label="Definition to test">
        <select name="definition">
          <option value={`${machine}.asl.json`}>{machine}.asl.json, downloaded with it</option>
          <option value="">{machine} in your stepwell.toml</option>
        </select>
      </Field>
    </FormDialog>
  );
}
