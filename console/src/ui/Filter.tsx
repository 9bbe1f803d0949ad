import { setParameters, useParameter } from "../app/route";

/** A search box whose text is a parameter of the page's URL. */
export function Filter({
  parameter,
  label,
  hint = label,
}: {
  parameter: string;
  label: string;
  hint?: string;
}) {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={hint}
      value={useParameter(parameter) ?? ""}
      onChange={(event) => setParameters({ [parameter]: event.target.value })}
    />
  );
}

/** What a `Filter` holds, as it is to be looked for in lower-case text. */
export const useFilter = (parameter: string): string => useParameter(parameter)?.trim().toLowerCase() ?? "";
