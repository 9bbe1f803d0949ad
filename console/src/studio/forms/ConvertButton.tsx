import { useMutation } from "@tanstack/react-query";
import { Wand } from "lucide-react";
import { call } from "../../api/client";
import { parse, print } from "../../json/text";
import { Button } from "../../ui/Button";
import { useLatest } from "../../ui/latest";
import { Notice } from "../../ui/states";
import { announce } from "../../ui/toast";
import { useDesign } from "../design";

/** Has the server rewrite the named states in JSONata, or all of them, and lists what it could not rewrite. */
export function ConvertButton({ states, children }: { states?: string[]; children: string }) {
  const { definition, edit } = useDesign();
  const latest = useLatest(definition);
  const convert = useMutation({
    async mutationFn() {
      const result = await call("Console.ConvertToJsonata", { definition: print(definition), states });
      if (latest.current !== definition) throw new Error("The definition was edited meanwhile. Try again.");
      edit(parse(result.definition).value ?? definition);
      if (result.problems.length === 0) announce("Converted to JSONata.");
      return result.problems.join("\n");
    },
  });
  const trouble = convert.error?.message ?? convert.data;
  return (
    <>
      <Button icon={Wand} aria-busy={convert.isPending} onClick={() => convert.mutate()}>
        {children}
      </Button>
      {trouble && (
        <Notice tone="caught" title="Left in JSONPath">
          {trouble}
        </Notice>
      )}
    </>
  );
}
