//! Calls any AWS action from its service model, with values in and out in Step Functions' conventions.
//!
//! This crate knows nothing of executions, and never retries. It sends a request once, and it reaches real AWS only
//! when its settings say so. The models themselves are in `stepwell-models`.
//!
//! Build one [`Client`] from [`Settings`]. A [`Caller`] says on whose behalf an [`Action`] is called, and an [`Error`]
//! gives the name and cause that Step Functions would. [`LocalServices`] answer inside the process, and [`serving`] has
//! their side of the protocols.

mod action;
mod checksum;
mod client;
mod connections;
mod destination;
mod error;
mod event_stream;
mod hosted;
mod identity;
mod input;
mod kms;
mod local;
mod output;
mod protocol;
mod refusals;
mod route;
pub mod serving;
pub mod sigv4;
mod time;
#[cfg(test)]
mod vectors;

pub use action::Action;
pub use client::{Caller, Client, Download, Reply};
pub use connections::{AddressCheck, Connections};
pub use destination::{DEV_URL_VARIABLE, DOMAINS, endpoint_variables, process_variables};
pub use error::{Error, ServiceError, within};
pub use hosted::Cluster;
pub use identity::{Lease, default_region};
pub use kms::{DataKey, KeyUse};
pub use local::LocalServices;
pub use stepwell_config::{AwsConfig as Settings, Endpoint};
pub use stepwell_models::uri::escape;
