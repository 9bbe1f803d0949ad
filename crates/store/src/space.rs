//! The list of tables.

macro_rules! spaces {
    ($($(#[$doc:meta])+ $space:ident = $name:literal, $keys:ident;)+) => {
        /// One table of the database, whatever its rows mean.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Space {
            $($(#[$doc])+ $space,)+
        }

        impl Space {
            /// Every space, in the order of declaration.
            pub const ALL: &[Self] = &[$(Self::$space),+];

            /// The name of its SQL table.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$space => $name,)+
                }
            }

            pub(crate) fn keys(self) -> Keys {
                match self {
                    $(Self::$space => Keys::$keys,)+
                }
            }
        }
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keys {
    /// Any key. Best for small values.
    Bytes,
    /// A `u64` below 2^63. Best for large values, above all when keys increase.
    Numbers,
}

// The order is part of the stored format: the redo log and PostgreSQL know a space by its position.
spaces! {
    /// The last id given to a state machine.
    MachineIds = "machine_ids", Bytes;
    /// State machines by ARN.
    Machines = "machines", Bytes;
    /// Every definition that a state machine has had, with its settings.
    Revisions = "revisions", Bytes;
    /// Published revisions.
    Versions = "versions", Bytes;
    /// Names that route to versions.
    Aliases = "aliases", Bytes;
    /// State machines that are gone once their executions end.
    Deleting = "deleting", Bytes;
    /// Deleted state machines whose revisions are still kept, by date.
    Deleted = "deleted", Bytes;
    /// Activities by ARN.
    Activities = "activities", Bytes;
    /// The tags of state machines and activities, by ARN.
    Tags = "tags", Bytes;
    /// Execution ids by ARN.
    Names = "names", Bytes;
    /// What DescribeExecution tells of each execution.
    Executions = "executions", Numbers;
    /// The interpreter's state for each execution that can still run.
    Checkpoints = "checkpoints", Numbers;
    /// Batches of history events.
    History = "history", Numbers;
    /// Large values, which an execution's other rows refer to.
    Parts = "parts", Numbers;
    /// Executions by owner, status and date.
    Listings = "listings", Bytes;
    /// When each open execution next needs attention.
    Timers = "timers", Bytes;
    /// Messages on their way between executions.
    Messages = "messages", Bytes;
    /// Activity tasks that no worker has taken.
    ActivityTasks = "activity_tasks", Bytes;
    /// Map Runs by ARN.
    MapRuns = "map_runs", Bytes;
    /// Map Runs by the execution that started them.
    MapRunIndex = "map_run_index", Bytes;
    /// What the children of Map Runs are started with.
    MapInputs = "map_inputs", Numbers;
    /// Logs and status events on their way out.
    Outbox = "outbox", Bytes;
    /// The next firing of each schedule.
    Schedules = "schedules", Bytes;
    /// Events for which a trigger could not start an execution.
    KeptStarts = "kept_starts", Bytes;
    /// The idempotency keys and status events that triggers have lately dealt with.
    TriggerReceipts = "trigger_receipts", Bytes;
    /// Whether a migration has taken the store out of service.
    Migration = "migration", Bytes;
    /// The nodes of a cluster, and their shards.
    Roster = "roster", Bytes;
    /// What each node's commits must prove.
    Epochs = "epochs", Bytes;
    /// The next free execution id.
    Counters = "counters", Bytes;
}
