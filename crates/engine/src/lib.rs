//! Drives executions: commit, then act.
//!
//! Each execution in memory is a task that decides on a step, joins the next group commit, and only then sends calls,
//! messages and answers. An execution that merely waits lives in the store alone. This crate speaks no wire protocol
//! and performs no Task itself.
//!
//! [`Engine`] is the handle, and its [`catalog::Catalog`] holds what executions run. A [`Performer`] and a [`Clock`]
//! make the same engine a durable server, a command-line run or a test in virtual time.

// A module imports nothing from the groups below its own.
// `tests/engine/layers.rs` checks that no imports form a circle.

// Plain data, and what the engine is given.
mod budget;
mod clock;
mod datasets;
mod evaluator;
mod event_bus;
mod lifecycle;
mod model;
mod observer;
mod pacing;
mod performer;
mod random;
mod settings;
mod test_hooks;

// The store.
mod authorizer;
pub mod catalog;
mod commit;
mod readiness;
mod stored;

// Reaching executions.
mod activities;
mod messaging;
mod open_limits;
mod outbox;
mod repair;
mod retried_starts;
mod scheduler;
mod start;
mod watchers;

// Running them.
mod cluster;
mod decide;
mod driver;

// The whole.
mod assembly;
mod engine;
mod test_state;

pub use stepwell_access as access;
pub use stepwell_models::arn;
pub use stepwell_schema::KeyError;

pub use authorizer::Authorizer;
pub use clock::{Clock, SystemClock, VirtualClock};
pub use cluster::nodes::{DrainError, Node};
pub use datasets::{Access, Datasets, ItemStream, Upload};
pub use engine::{Engine, EngineSlot};
pub use event_bus::EventBus;
pub use model::{
    description::{Description, Form, status_change_detail},
    listing::{ListCursor, ListQuery, Listing},
    map_run::{Counts, MapRun, MapRunUpdate},
    notice::{Log, Notice, Sink},
    record::{End, Entry, MapItem, Record, Started, Status},
    refusal::Refusal,
    repair::{AppliedRepair, Release, Repair},
    token::{ActivityTask, TaskReport, TaskToken},
    vitals::{Backlog, Load},
};
pub use observer::{Commit, Incident, Observer, Progress};
pub use performer::{Call, Performer, Plan};
pub use repair::RepairPreview;
pub use settings::{KeptExpress, Settings};
pub use start::{Admitted, Start};
pub use stored::{history::HistoryQuery, reader::stored_attempts};
pub use test_hooks::TestHooks;
pub use test_state::{TestOptions, TestResult};
