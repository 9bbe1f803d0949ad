//! What each function computes. `None` is AWS's "Invalid arguments".

use std::fmt;

use base64::Engine;
use foldhash::HashSet;

use super::java;
use crate::{
    Value,
    functions::{BASE64, Digest},
    random_uuid,
};

/// AWS's limit on the text given to `Base64Encode`, `Base64Decode` and `Hash`, in UTF-16 units.
const MAX_TEXT: usize = 10_000;

/// AWS's limit on the result of `ArrayRange`.
const MAX_RANGE: i64 = 1000;

macro_rules! functions {
    ($($variant:ident = $name:literal,)+) => {
        /// An intrinsic function.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Function {
            $(#[doc = concat!("`States.", $name, "`")] $variant,)+
        }

        impl Function {
            /// Every function.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The name, such as `States.Format`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => concat!("States.", $name),)+
                }
            }
        }
    };
}

functions! {
    Array = "Array",
    ArrayContains = "ArrayContains",
    ArrayGetItem = "ArrayGetItem",
    ArrayLength = "ArrayLength",
    ArrayPartition = "ArrayPartition",
    ArrayRange = "ArrayRange",
    ArrayUnique = "ArrayUnique",
    Base64Decode = "Base64Decode",
    Base64Encode = "Base64Encode",
    Format = "Format",
    Hash = "Hash",
    JsonMerge = "JsonMerge",
    JsonToString = "JsonToString",
    MathAdd = "MathAdd",
    MathRandom = "MathRandom",
    StringSplit = "StringSplit",
    StringToJson = "StringToJson",
    Uuid = "UUID",
}

impl Function {
    /// Whether the result can be a string, as `ErrorPath` and `CausePath` require.
    pub fn may_give_string(self) -> bool {
        use Function::*;
        matches!(self, Format | JsonToString | ArrayGetItem | Base64Encode | Base64Decode | Hash | Uuid)
    }

    pub(super) fn apply(self, arguments: Vec<Value>, random: &mut fastrand::Rng) -> Option<Value> {
        use Value::{Array, Bool, Object, String};
        Some(match (self, arguments.as_slice()) {
            (Self::Array, _) => arguments.into(),
            (Self::ArrayContains, [Array(items), wanted]) => items.contains(wanted).into(),
            (Self::ArrayGetItem, [Array(items), index]) => {
                items.get(usize::try_from(integer(index)?).ok()?).cloned().unwrap_or_default()
            }
            (Self::ArrayLength, [Array(items)]) => items.len().into(),
            (Self::ArrayPartition, [Array(items), size]) => {
                let size = usize::try_from(integer(size)?).ok().filter(|size| *size > 0)?;
                items.chunks(size).map(|chunk| Value::from(chunk.to_vec())).collect()
            }
            (Self::ArrayRange, [first, last, step]) => range(integer(first)?, integer(last)?, integer(step)?)?,
            (Self::ArrayUnique, [Array(items)]) => java::hash_set(items).into(),
            (Self::Base64Decode, [String(text)]) => base64_decode(short(text)?)?,
            (Self::Base64Encode, [String(text)]) => BASE64.encode(short(text)?).into(),
            (Self::Format, [String(template), values @ ..]) => format(template.split("{}"), values)?,
            (Self::Hash, [data, String(algorithm)]) if !data.is_null() => {
                let mut text = std::string::String::new();
                java::write_text(data, &mut text);
                Digest::named(algorithm)?.hex(short(&text)?.as_bytes()).into()
            }
            (Self::JsonMerge, [Object(left), Object(right), Bool(false)]) => {
                Value::object(left.iter().chain(right).cloned())
            }
            (Self::JsonToString, [value]) => value.to_text().into(),
            (Self::MathAdd, [left, right]) => integer(left)?.checked_add(integer(right)?)?.into(),
            (Self::MathRandom, [start, end, seed @ ..]) => {
                let (start, end) = (integer(start)?, integer(end)?);
                let count = end.checked_sub(start).filter(|count| *count > 0)?;
                match seed {
                    [] => random.i32(start..end).into(),
                    [seed] => (start + java::seeded_random(java::round(seed.as_number()?), count)).into(),
                    _ => return None,
                }
            }
            (Self::StringSplit, [String(text), String(delimiters)]) => split(text, delimiters),
            (Self::StringToJson, [String(text)]) => match text.trim_ascii() {
                "" => Value::Null,
                text => Value::parse(text).ok()?,
            },
            (Self::Uuid, []) => random_uuid(random).into(),
            _ => return None,
        })
    }
}

impl fmt::Display for Function {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// Puts one value between each two pieces.
pub(super) fn format<'a>(mut pieces: impl Iterator<Item = &'a str>, values: &[Value]) -> Option<Value> {
    let mut text = pieces.next()?.to_owned();
    for value in values {
        java::write_text(value, &mut text);
        text += pieces.next()?;
    }
    pieces.next().is_none().then(|| text.into())
}

fn integer(value: &Value) -> Option<i32> {
    java::round(value.as_number()?).try_into().ok()
}

fn short(text: &str) -> Option<&str> {
    (text.len() <= MAX_TEXT || text.encode_utf16().nth(MAX_TEXT).is_none()).then_some(text)
}

fn range(first: i32, last: i32, step: i32) -> Option<Value> {
    let (first, distance, step) = (i64::from(first), i64::from(last) - i64::from(first), i64::from(step));
    let steps = distance.checked_div(step)?;
    let count = if distance.signum() * step.signum() < 0 { 0 } else { steps + 1 };
    (count <= MAX_RANGE).then(|| (0..count).map(|index| Value::from(first + index * step)).collect())
}

/// Each character of `delimiters` splits, and empty pieces are dropped.
fn split(text: &str, delimiters: &str) -> Value {
    let delimiters: HashSet<char> = delimiters.chars().collect();
    text.split(|next| delimiters.contains(&next)).filter(|piece| !piece.is_empty()).map(Value::from).collect()
}

/// AWS decodes as MIME does, skipping whatever is not in the alphabet.
fn base64_decode(text: &str) -> Option<Value> {
    let symbols: Vec<u8> = text.bytes().filter(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte)).collect();
    Some(Value::from(&*String::from_utf8_lossy(&BASE64.decode(symbols).ok()?)))
}
