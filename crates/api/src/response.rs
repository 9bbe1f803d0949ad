//! What responses have in common.

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use crate::{Error, Result};

/// Room for a description with a small input and output.
const USUAL_SIZE: usize = 4096;

pub(crate) fn to_json(response: &impl Serialize) -> Result<Vec<u8>> {
    let mut json = Vec::with_capacity(USUAL_SIZE);
    serde_json::to_writer(&mut json, response).map_err(|error| Error::new("InternalFailure", error.to_string()))?;
    Ok(json)
}

/// Declares a response: its members are named in camelCase, and one that is an `Option` is left out when it is `None`.
/// `..name: Type` puts all the members of another response here.
macro_rules! response {
    ($(#[$meta:meta])* struct $name:ident { $($members:tt)+ }) => {
        response!(@[$(#[$meta])* pub(crate) struct $name] [] $($members)+,);
    };
    (@$head:tt [$($done:tt)*] $field:ident: Option<$type:ty>, $($rest:tt)*) => {
        response!(
            @$head [$($done)* #[serde(skip_serializing_if = "Option::is_none")] $field: Option<$type>,] $($rest)*
        );
    };
    (@$head:tt [$($done:tt)*] ..$field:ident: $type:ty, $($rest:tt)*) => {
        response!(@$head [$($done)* #[serde(flatten)] $field: $type,] $($rest)*);
    };
    (@$head:tt [$($done:tt)*] $field:ident: $type:ty, $($rest:tt)*) => {
        response!(@$head [$($done)* $field: $type,] $($rest)*);
    };
    (@[$($head:tt)+] [$($done:tt)*] $(,)?) => {
        #[derive(serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        $($head)+ { $($done)* }
    };
}

pub(crate) use response;

/// The response of an action that has nothing to say.
#[derive(Serialize)]
pub(crate) struct Empty {}

/// A time, which the protocol writes as seconds since the epoch, to the millisecond.
#[derive(Clone, Copy)]
pub(crate) struct Date(pub(crate) Timestamp);

impl Serialize for Date {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.0.as_millisecond() as f64 / 1000.0)
    }
}
