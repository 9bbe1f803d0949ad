//! The JSON value that flows through a workflow, and the three ways to compute with it: JSONPath, intrinsic
//! functions and JSONata.
//!
//! This crate does no I/O, reads no clock and knows nothing of states. Time and randomness are arguments.
//!
//! Start with [`Value`], which is immutable, shared and knows its serialized size. Each language has a type that is
//! parsed once and evaluated many times: [`jsonpath::Path`], [`intrinsic::Intrinsic`] and [`jsonata::Expression`].

pub mod allowance;
mod functions;
pub mod intrinsic;
pub mod java;
pub mod jsonata;
pub mod jsonpath;
pub mod packed;
mod source;
mod value;

pub use functions::{random_uuid, uuid_of};
pub use source::{Source, Untranslatable};
pub use value::{Array, MAX_DEPTH, Number, Object, ParseError, Str, Value, write_json_string};

/// Where an expression finds the workflow's variables.
pub trait Variables {
    /// The value of `$name`, if it has been assigned.
    fn get(&self, name: &str) -> Option<Value>;
}

impl Variables for Object {
    fn get(&self, name: &str) -> Option<Value> {
        Object::get(self, name).cloned()
    }
}
