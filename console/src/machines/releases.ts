/** A state machine's versions, and the aliases that route to them. */
import { parseArn } from "../api/arn";
import { useList } from "../api/queries";

export const useVersions = (stateMachineArn: string) =>
  useList("ListStateMachineVersions", { stateMachineArn }, (page) => page.stateMachineVersions);

export const useAliases = (stateMachineArn: string) =>
  useList("ListStateMachineAliases", { stateMachineArn }, (page) =>
    page.stateMachineAliases.map((alias) => alias.stateMachineAliasArn),
  );

/** A version's number, or an alias's name. */
export const nameOf = (arn: string) => parseArn(arn).qualifier;

export const DELETION_WARNING = "Callers that name it can no longer start executions. This cannot be undone.";
