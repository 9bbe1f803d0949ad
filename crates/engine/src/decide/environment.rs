//! What every decision may consult.

use std::{sync::Arc, time::Duration};

use stepwell_fairness::Permits;
use stepwell_interpreter::Options;

use crate::{
    model::notice::Sinks, observer::Observer, performer::Performer, random::Random, settings::KeptExpress,
    test_hooks::TestHooks,
};

#[derive(Clone)]
pub(crate) struct Environment {
    pub(crate) options: Options,
    /// A decision only asks it how a call is to be made, and never makes one.
    pub(crate) performer: Arc<dyn Performer>,
    /// A decision only asks them what they want to hear of.
    pub(crate) observers: Vec<Arc<dyn Observer>>,
    /// A decision only asks them what they want to be sent.
    pub(crate) sinks: Sinks,
    pub(crate) kept_express: Option<KeptExpress>,
    pub(crate) test_hooks: Option<Arc<dyn TestHooks>>,
    pub(crate) random: Arc<Random>,
    /// A permit for each byte that the calls under way may take.
    pub(crate) call_memory: Arc<Permits>,
    /// With this many bytes of data, an execution is held back while any of its calls waits for a permit.
    pub(crate) large_execution: usize,
    /// How long the interpreter may run at a time. It is `None` where results must not depend on the speed of the
    /// machine, as on a virtual clock.
    pub(crate) turn_length: Option<Duration>,
}
