/** History events as the API sends them. */

export interface HistoryEvent {
  id: number;
  previousEventId?: number;
  /** Seconds since the epoch. */
  timestamp: number;
  type: string;
  [details: `${string}EventDetails`]: Details | undefined;
}

/** The members that the console reads, from every kind of event. */
export interface Details {
  name?: string;
  index?: number;
  input?: string;
  parameters?: string;
  output?: string;
  error?: string;
  cause?: string;
  roleArn?: string;
  mapRunArn?: string;
  assignedVariables?: Record<string, string>;
}

export function detailsOf(event: HistoryEvent | undefined): Details {
  for (const key in event) {
    if (key.endsWith("EventDetails")) return event?.[key as `${string}EventDetails`] ?? {};
  }
  return {};
}
