/** What a view shows in place of its content: loading, empty or failed. */
import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, CircleCheck, Info, LoaderCircle, type LucideIcon, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { refresh } from "../api/queries";
import { Button } from "./Button";

export const Loading = () => (
  <div className="empty loading" role="status" aria-label="Loading">
    <LoaderCircle className="spin" size={22} />
  </div>
);

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
}) {
  return (
    <div className="empty">
      <Icon size={22} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Failed({ error, retry = refresh }: { error: Error; retry?: () => void }) {
  return (
    <Empty icon={CircleAlert} title="This could not be loaded">
      <p role="alert">{error.message}</p>
      <Button onClick={retry}>Try again</Button>
    </Empty>
  );
}

export type Query<T> = Pick<UseQueryResult<T>, "data" | "error">;

/** Shows a query's data. If reading it again fails, the data stays, under a warning. */
export function Loaded<T>({
  query: { data, error },
  children,
}: {
  query: Query<T>;
  children: (data: T) => ReactNode;
}) {
  if (data === undefined) return error ? <Failed error={error} /> : <Loading />;
  return (
    <>
      {error && (
        <Notice tone="caught" title="This may be out of date">
          {error.message}
        </Notice>
      )}
      {children(data)}
    </>
  );
}

interface NoticeProps {
  tone: "failed" | "caught" | "running" | "succeeded";
  title?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Notice({ tone, title, actions, children }: NoticeProps) {
  const Icon = { failed: CircleAlert, caught: TriangleAlert, running: Info, succeeded: CircleCheck }[tone];
  return (
    <div className="notice" data-status={tone} role={tone === "failed" ? "alert" : "status"}>
      <Icon size={16} />
      <div>
        {title && <strong>{title}</strong>}
        {children && <div className="notice-text">{children}</div>}
      </div>
      {actions}
    </div>
  );
}
