import { ChevronRight } from "lucide-react";
import { Fragment, type ReactNode } from "react";
import { useTitle } from "../app/route";
import { CopyButton } from "./Button";

interface Props {
  title: string;
  /** The pages above this one. */
  trail?: [title: string, href: string][];
  arn?: string;
  badge?: ReactNode;
  /** Facts by name. Those with no value are left out. */
  facts?: Record<string, ReactNode>;
  children?: ReactNode;
}

export function PageHeader({ title, trail = [], arn, badge, facts, children }: Props) {
  useTitle(title);
  return (
    <header className="page-header">
      <div className="page-title">
        {trail.map(([name, href]) => (
          <Fragment key={href}>
            <a href={href}>{name}</a>
            <ChevronRight size={14} />
          </Fragment>
        ))}
        <h1 title={title}>{title}</h1>
        {badge}
        {arn && <CopyButton text={arn} label="Copy ARN" />}
      </div>
      <div className="row">{children}</div>
      {facts && <Facts facts={facts} />}
    </header>
  );
}

function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(facts).map(([name, value]) =>
        value ? (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ) : null,
      )}
    </dl>
  );
}
