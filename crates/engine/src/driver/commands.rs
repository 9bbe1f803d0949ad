//! What each command does to an execution.

use std::time::Duration;

use stepwell_asl::Resource;
use stepwell_interpreter::{AttemptId, Failure, Stimulus};
use stepwell_query::Str;
use stepwell_store::Error;
use subtle::ConstantTimeEq;

use super::{Driver, Subject, live::Live, step::Step};
use crate::{
    ActivityTask, Record, Refusal, Started, TaskReport,
    activities::{QUEUE, QueueKey},
    command::{Answer, Command, Letter, Source},
    record::{Parent, Redrive},
};

/// AWS honours this many of an execution's latest redrive tokens, for this long.
const REDRIVE_TOKENS: (usize, Duration) = (10, Duration::from_mins(15));

/// Why a command had no effect.
enum Declined {
    Refused(Refusal),
    /// The store could not be read, so the whole step is given up.
    Failed(Error),
}

impl From<Refusal> for Declined {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Error> for Declined {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

type Outcome = Result<Answer, Declined>;

impl Driver {
    pub(super) async fn obey(&mut self, Letter { command, source }: Letter, step: &mut Step) -> Result<(), Error> {
        let is_express_start = matches!(&command, Command::Start { record, .. } if !record.is_standard());
        // A message and its answer are in the commit, and so share its fate. A caller's are not.
        let handed = match (&command, &source) {
            (Command::Claim { task: (.., attempt), .. }, Source::Caller(_)) => Some(AttemptId(*attempt)),
            (Command::Requeue(attempt), Source::Caller(_)) => {
                self.unsaved.unsent.push(*attempt);
                None
            }
            _ => None,
        };
        let outcome = self.apply(command, step).await;
        step.unsent.extend(handed.filter(|_| matches!(outcome, Ok(Answer::Claimed(_)))));
        match (outcome, self.subject.live()) {
            // The message that starts an Express execution stays in the store until the end, to start it again.
            (Ok(_), Some(live)) if is_express_start => live.starter = Some(source),
            (Ok(answer), _) => step.answer(source, Ok(answer)),
            (Err(Declined::Refused(refusal)), _) => step.answer(source, Err(refusal)),
            (Err(Declined::Failed(error)), _) => {
                Source::refuse(source, &error.clone().into());
                return Err(error);
            }
        }
        if let Some(live) = self.subject.live() {
            live.advance(step).await;
        }
        Ok(())
    }

    async fn apply(&mut self, command: Command, step: &mut Step) -> Outcome {
        let done = Ok(Answer::Done(step.now));
        match command {
            Command::Start { record, parent } => self.start(*record, parent, step).await,
            Command::Stop(reason) => self.stop(reason, step),
            Command::Abandon(parent) if self.subject.record().is_some_and(|it| it.parents.contains(&parent)) => {
                self.stop(parent.abandonment(), step)
            }
            Command::Abandon(_) | Command::MapRun(_) | Command::Wake => done,
            Command::Redrive { .. } if self.record()?.map_item.is_some() => {
                Err(Refusal::ExecutionNotRedrivable("Execution can only be redriven by its Map Run".into()).into())
            }
            Command::StopChild { round }
                if self.record()?.map_item.as_ref().is_some_and(|item| item.round <= round) =>
            {
                self.stop(Failure::default(), step)
            }
            Command::StopChild { .. } => done,
            Command::RedriveChild { round } => {
                if let Some(item) = self.subject.live().and_then(|live| live.record.map_item.as_mut()) {
                    item.round = round;
                }
                let redriven = self.redrive(None, step);
                if redriven.is_err() {
                    self.record()?.tell_map_run(step);
                }
                redriven
            }
            Command::Redrive { client_token } => self.redrive(client_token, step),
            Command::Claim { task, worker } => self.claim(task, worker, step).await,
            Command::Requeue(attempt) => {
                if let Some(live) = self.subject.live()
                    && let Some(Resource::Activity { arn }) =
                        live.execution.attempt(attempt).and_then(|it| live.resource(it))
                {
                    live.offer(arn.clone(), attempt, step);
                }
                done
            }
            Command::Report { attempt, token, report } => {
                self.subject.live().ok_or(Refusal::TaskTimedOut)?.report(attempt, &token, report, step)
            }
            Command::Stimulate(stimulus) => {
                if let Some(live) = self.subject.live() {
                    live.handle(stimulus, step);
                }
                done
            }
            Command::Purge { id, closed_before } => {
                self.purge(id, closed_before, step).await?;
                done
            }
        }
    }

    async fn start(&mut self, record: Record, parent: Option<Parent>, step: &mut Step) -> Outcome {
        // The executions of a deleted machine do not hold their names against a new machine of the same name.
        let is_in_the_way = |it: &&Record| it.revision.machine == record.revision.machine || it.end.is_none();
        let started = match self.subject.record().filter(is_in_the_way) {
            Some(earlier) if !earlier.is_standard() => {
                self.subject = Subject::Live(Box::new(Live::start(record, Some(earlier), step).await?));
                Ok(step.now)
            }
            Some(running) if running.end.is_none() && running.input_text() == record.input_text() => {
                Ok(running.start_date)
            }
            Some(_) => Err(Refusal::ExecutionAlreadyExists(record.arn().clone())),
            None => {
                if let Some(replaced) = self.subject.live() {
                    replaced.save(&self.calls, step);
                }
                self.subject = Subject::Live(Box::new(Live::start(record, None, step).await?));
                Ok(step.now)
            }
        };
        if let Some(parent) = parent {
            let arn = self.mailbox.arn.clone();
            parent.tell_of_start(started.clone().map(|start_date| Started { arn, start_date }), step);
            if let Some(live) = self.subject.live().filter(|_| started.is_ok() && parent.pattern.is_sync()) {
                live.record.parents.push(parent);
                live.change_record();
            }
        }
        Ok(Answer::Done(started?))
    }

    fn record(&self) -> Result<&Record, Refusal> {
        self.subject.record().ok_or_else(|| Refusal::ExecutionDoesNotExist(self.mailbox.arn.clone()))
    }

    fn stop(&mut self, reason: Failure, step: &Step) -> Outcome {
        let stop_date = self.record()?.stop_date();
        if let (None, Some(live)) = (stop_date, self.subject.live()) {
            live.handle(Stimulus::Stop(reason), step);
        }
        Ok(Answer::Done(stop_date.unwrap_or(step.now)))
    }

    fn redrive(&mut self, client_token: Option<Str>, step: &mut Step) -> Outcome {
        let (record, (kept, lifetime)) = (self.record()?, REDRIVE_TOKENS);
        let is_repeated = |it: &&Redrive| it.client_token == client_token && step.now <= it.date + lifetime;
        if let Some(earlier) = record.redrives.iter().find(is_repeated).filter(|_| client_token.is_some()) {
            return Ok(Answer::Done(earlier.date));
        }
        let refuse = |reason: &str| Err(Refusal::ExecutionNotRedrivable(reason.into()).into());
        if let Some(reason) = record.redrive_obstacle(step.now, &step.engine.settings.options.limits) {
            return refuse(reason);
        }
        let Some(live) = self.subject.live().filter(|live| !live.turner.revision.is_deleted()) else {
            return refuse("State machine is in DELETING status");
        };
        if !live.handle(Stimulus::Redrive, step) {
            return refuse("Execution has no state to resume");
        }
        let record = &mut live.record;
        record.end = None;
        record.redrive_count = live.execution.redrive_count();
        record.redrives.push(Redrive { client_token, date: step.now });
        record.redrives.drain(..record.redrives.len().saturating_sub(kept));
        live.change_status(step);
        Ok(Answer::Done(step.now))
    }

    /// The queue's row decides who gets a task: the claim that deletes it.
    async fn claim(&mut self, key: QueueKey, worker: Option<Str>, step: &mut Step) -> Outcome {
        let (attempt, nothing) = (AttemptId(key.2), Ok(Answer::Done(step.now)));
        if step.claims.contains(&attempt) || step.engine.store.get(QUEUE, &key).await?.is_none() {
            return nothing;
        }
        step.batch.delete(QUEUE, &key);
        // The task is in the queue, so no earlier failure is left to make good.
        self.unsaved.unsent.retain(|unsent| *unsent != attempt);
        let Some(live) = self.subject.live().filter(|live| live.record.id == key.1) else { return nothing };
        live.handle(Stimulus::Started { attempt, worker }, step);
        let Some((Some(token), input)) = live.execution.attempt(attempt).map(|it| (&it.token, &it.input)) else {
            return nothing;
        };
        step.claims.push(attempt);
        Ok(Answer::Claimed(ActivityTask { token: token.clone(), input: input.clone() }))
    }
}

impl Live {
    fn report(&mut self, attempt: AttemptId, token: &str, report: TaskReport, step: &Step) -> Outcome {
        let expected = self.execution.attempt(attempt).ok_or(Refusal::TaskTimedOut)?.token.as_ref();
        if !expected.is_some_and(|expected| expected.as_bytes().ct_eq(token.as_bytes()).into()) {
            return Err(Refusal::InvalidToken.into());
        }
        let result = match report {
            TaskReport::Success(output) => Ok(output),
            TaskReport::Failure(failure) => Err(failure),
            TaskReport::Heartbeat => {
                self.has_unsaved_heartbeat |= self.handle(Stimulus::Heartbeat { attempt }, step);
                return Ok(Answer::Done(step.now));
            }
        };
        if !self.handle(Stimulus::Callback { attempt, result }, step) {
            return Err(Refusal::TaskTimedOut.into());
        }
        self.called_back.retain(|earlier| self.execution.attempt(*earlier).is_some());
        self.called_back.push(attempt);
        Ok(Answer::Done(step.now))
    }
}
