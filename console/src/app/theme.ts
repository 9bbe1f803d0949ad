import { useLayoutEffect } from "react";
import { stored, useStored } from "./stored";

/** Until one is chosen, the system's theme is used. */
const theme = stored<"light" | "dark" | undefined>(localStorage, "stepwell.theme", undefined);

export function switchTheme(): void {
  const current = theme.get() ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  theme.set(current === "dark" ? "light" : "dark");
}

/** Keeps the page in the chosen theme. */
export function useTheme(): void {
  const chosen = useStored(theme);
  useLayoutEffect(() => {
    if (chosen) document.documentElement.dataset.theme = chosen;
  }, [chosen]);
}
