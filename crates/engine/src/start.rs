//! Starting an execution.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stepwell_interpreter::{Identity, Kind};
use stepwell_query::{Object, Str, Value, random_uuid};
use stepwell_store::Batch;

use crate::{
    Engine, Record, Refusal,
    arn::{self, MachineArn},
    background::messages::Outgoing,
    catalog::Target,
    command::{Answer, Command},
};

/// A request to start an execution.
#[derive(Clone)]
pub struct Start {
    /// What to run.
    pub target: Target,
    /// Its name. Without one it gets a UUID.
    pub name: Option<Str>,
    /// Its input, as JSON text.
    pub input: Str,
    /// An X-Ray header to keep with it.
    pub trace_header: Option<Str>,
    /// The mock test case to run it with.
    pub test_case: Option<Str>,
    /// Where to begin, unless at the top.
    pub entry: Option<Entry>,
}

/// A place for a test to begin an execution. It ends where that state's branch would.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// The name of the first state, at any depth.
    pub state: Str,
    /// The variables that it finds.
    pub variables: Object,
}

impl Start {
    /// A start with only a target and an input.
    pub fn new(target: Target, input: impl Into<Str>) -> Self {
        Self { target, name: None, input: input.into(), trace_header: None, test_case: None, entry: None }
    }
}

/// A start that has passed every check.
pub struct Admitted(Box<Record>);

/// An execution that has been started.
#[derive(Clone, Debug)]
pub struct Started {
    /// Its ARN.
    pub arn: Str,
    /// When it started.
    pub start_date: Timestamp,
}

impl Engine {
    /// Starts an execution, and returns once that is durable.
    ///
    /// Repeating the name and the input of a running Standard execution gives the first answer again. An Express
    /// execution is run at least once: from the top again, if a crash cuts it short.
    pub async fn start(&self, start: Start) -> Result<Started, Refusal> {
        self.start_recorded(self.admit(start)?).await
    }

    /// Runs an Express execution, at most once, and returns its record when it has ended.
    pub async fn run_express(&self, start: Start) -> Result<Record, Refusal> {
        let record = self.admit(start)?;
        match self.ask(&record.arn().clone(), Command::Start { record, parent: None }).await? {
            Answer::Ended(record) => Ok(*record),
            _ => Err(Refusal::Unavailable("only an Express execution can be run synchronously".to_owned())),
        }
    }

    /// Checks a start for [`Self::start_with`].
    pub fn check_start(&self, start: Start) -> Result<Admitted, Refusal> {
        self.admit(start).map(Admitted)
    }

    /// Commits `batch` and the starts together. Each execution then begins soon, unless its name is taken.
    pub async fn start_with(&self, starts: Vec<Admitted>, mut batch: Batch) -> stepwell_store::Result<()> {
        let mut messages = Vec::with_capacity(starts.len());
        for Admitted(record) in starts {
            messages.push(Outgoing::new(
                self,
                record.arn().clone(),
                Command::Start { record, parent: None },
                None,
                &mut batch,
            ));
        }
        // Apart from the caller, who may hang up before the commit is over.
        let engine = self.clone();
        let sending = self.spawn_work(async move {
            // A guard that failed would take the rest of its group with it.
            match batch.guards.is_empty() {
                true => engine.committer.commit(batch, None).await?,
                false => engine.store.commit(batch).await?,
            }
            messages.into_iter().for_each(Outgoing::send);
            Ok(())
        });
        sending
            .await
            .ok()
            .flatten()
            .ok_or_else(|| stepwell_store::Error::Unavailable(Refusal::stopping().to_string()))?
    }

    pub(crate) async fn start_recorded(&self, record: Box<Record>) -> Result<Started, Refusal> {
        let (arn, start_date) = (record.arn().clone(), record.start_date);
        if record.is_standard() {
            let command = Command::Start { record, parent: None };
            return Ok(Started { start_date: self.ask_when(&arn, command).await?, arn });
        }
        self.start_with(vec![Admitted(record)], Batch::default()).await?;
        Ok(Started { arn, start_date })
    }

    /// Checks a start, and makes the record of the execution to be.
    pub(crate) fn admit(&self, start: Start) -> Result<Box<Record>, Refusal> {
        let Start {
            target: Target { revision, version_arn, alias_arn },
            name,
            input: text,
            trace_header,
            test_case,
            entry,
        } = start;
        let machine =
            MachineArn::parse(&revision.machine_arn).map_err(|error| Refusal::Unavailable(error.to_string()))?;
        let uuid = || random_uuid(&mut self.random.lock());
        let name = name.unwrap_or_else(uuid);
        if !arn::is_valid_name(&name) {
            return Err(Refusal::InvalidName(name));
        }
        if let Some(test_case) = &test_case {
            self.performer
                .check_test_case(machine.name, &revision.machine, test_case)
                .map_err(Refusal::UnknownTestCase)?;
        }
        if let Some(entry) = entry.as_ref().filter(|entry| revision.machine.find(&entry.state).is_none()) {
            return Err(Refusal::InvalidExecutionInput(format!("there is no state named '{}'", entry.state)));
        }
        if self.is_overloaded() {
            return Err(Refusal::Throttled);
        }
        let input = Value::parse_lazily(&text).map_err(|error| Refusal::InvalidExecutionInput(error.to_string()))?;
        let identity = Identity {
            execution_arn: match revision.kind {
                Kind::Standard => machine.execution_arn(&name),
                Kind::Express => machine.express_arn(&name, &uuid()),
            },
            execution_name: name,
            machine_name: machine.name.into(),
            machine_arn: revision.machine_arn.clone(),
            role_arn: Some(revision.settings.role_arn.clone()),
            kind: revision.kind,
            version_arn,
            alias_arn,
            map_state: None,
        };
        let spelled_input = (input.size() != text.len() || input.to_text() != text).then_some(text);
        let record = Record::new(identity, revision.id, input, self.now());
        Ok(Box::new(Record { test_case, trace_header, spelled_input, entry: entry.map(Box::new), ..record }))
    }
}
