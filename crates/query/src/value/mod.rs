//! The JSON value.

mod array;
mod node;
mod number;
mod object;
mod parse;
mod serde;
mod string;

use std::fmt;

pub use array::Array;
pub use number::Number;
pub use object::Object;
pub(crate) use parse::Expected;
pub use parse::ParseError;
pub use string::{Str, write_json_string};

/// How deeply arrays and objects may nest.
///
/// The parser refuses deeper text. Code that builds values in a loop must check [`Value::depth`] against it, because
/// serializing, comparing and dropping a value all recurse.
pub const MAX_DEPTH: usize = 500;

/// An immutable JSON value. Cloning it copies a pointer.
///
/// Equality is JSON's: key order is ignored, and `1` equals `1.0`. [`Display`](fmt::Display) gives compact JSON.
#[derive(Clone, Default, PartialEq)]
#[expect(missing_docs, reason = "the variants are JSON's own kinds")]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(Str),
    Array(Array),
    Object(Object),
}

impl Value {
    /// Parses JSON text. Of duplicate keys the last wins, and half a surrogate pair becomes U+FFFD.
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        let value = parse::parse(text)?;
        if value.size() == text.len() {
            // The text is already compact, so it need never be serialized again.
            match &value {
                Self::Array(array) => array.0.keep_text(text),
                Self::Object(object) => object.0.keep_text(text),
                _ => {}
            }
        }
        Ok(value)
    }

    /// [`Self::parse`] for text that may only be passed along. If it is compact it is merely checked, which is several
    /// times quicker, and built when something first looks inside. Duplicate keys then stay in its text.
    pub fn parse_lazily(text: &str) -> Result<Self, ParseError> {
        parse::skim(text).map_or_else(|| Self::parse(text), |depth| Self::from_own_text(text, depth))
    }

    /// An object with these members, in this order.
    pub fn object<K: Into<Str>>(members: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::Object(members.into_iter().collect())
    }

    /// An object with those of these members that have a value.
    pub fn object_of_present<K: Into<Str>>(members: impl IntoIterator<Item = (K, Option<Value>)>) -> Self {
        Self::Object(Object::of_present(members))
    }

    /// Takes back what [`Self::to_text`] gave. An array or object is not parsed until something looks inside.
    pub(crate) fn from_own_text(text: &str, depth: usize) -> Result<Self, ParseError> {
        match text.as_bytes().first() {
            Some(b'[') => Ok(Self::Array(Array(node::Node::unparsed(text, depth)))),
            Some(b'{') => Ok(Self::Object(Object(node::Node::unparsed(text, depth)))),
            _ => parse::parse(text),
        }
    }

    /// The length in bytes of the compact JSON text, without producing it.
    #[inline]
    pub fn size(&self) -> usize {
        match self {
            Self::Null | Self::Bool(true) => 4,
            Self::Bool(false) => 5,
            Self::Number(number) => number.with_text(str::len),
            Self::String(string) => string.quoted_len(),
            Self::Array(array) => array.0.size,
            Self::Object(object) => object.0.size,
        }
    }

    /// How many arrays and objects enclose the most deeply nested item: 0 for a scalar, 1 for `[]`.
    #[inline]
    pub fn depth(&self) -> usize {
        match self {
            Self::Array(array) => array.0.depth,
            Self::Object(object) => object.0.depth,
            _ => 0,
        }
    }

    /// The compact JSON text. An array or object keeps it, so asking again is free.
    pub fn to_text(&self) -> Str {
        let serialize = || {
            let mut text = String::with_capacity(self.size());
            self.write_to(&mut text);
            Str::from(text)
        };
        match self.text_cell() {
            Some(cell) => cell.get_or_init(serialize).clone(),
            None => serialize(),
        }
    }

    /// A string as it is, without quotes, and any other value as compact JSON.
    pub fn to_unquoted_text(&self) -> Str {
        match self {
            Self::String(text) => text.clone(),
            other => other.to_text(),
        }
    }

    /// Appends the compact JSON text to `out`.
    pub fn write_to(&self, out: &mut String) {
        if let Some(text) = self.kept_text() {
            return out.push_str(text);
        }
        match self {
            Self::Null => out.push_str("null"),
            Self::Bool(true) => out.push_str("true"),
            Self::Bool(false) => out.push_str("false"),
            Self::Number(number) => number.with_text(|text| out.push_str(text)),
            Self::String(string) => string.write_quoted(out),
            Self::Array(array) => {
                out.push('[');
                for (index, item) in array.iter().enumerate() {
                    if index > 0 {
                        out.push(',');
                    }
                    item.write_to(out);
                }
                out.push(']');
            }
            Self::Object(object) => {
                out.push('{');
                for (index, (key, member)) in object.iter().enumerate() {
                    if index > 0 {
                        out.push(',');
                    }
                    key.write_quoted(out);
                    out.push(':');
                    member.write_to(out);
                }
                out.push('}');
            }
        }
    }

    fn text_cell(&self) -> Option<&std::sync::OnceLock<Str>> {
        match self {
            Self::Array(array) => Some(&array.0.text),
            Self::Object(object) => Some(&object.0.text),
            _ => None,
        }
    }

    /// The compact JSON text, if it has already been produced.
    pub(crate) fn kept_text(&self) -> Option<&Str> {
        self.text_cell()?.get()
    }

    /// The items or members, unless they have not been parsed yet.
    pub(crate) fn parsed_children(&self) -> impl Iterator<Item = &Value> {
        let (items, members) = match self {
            Self::Array(array) => (array.0.parsed().map_or(&[][..], Vec::as_slice), &[][..]),
            Self::Object(object) => (&[][..], object.0.parsed().map_or(&[][..], object::Members::as_slice)),
            _ => (&[][..], &[][..]),
        };
        items.iter().chain(members.iter().map(|(_, member)| member))
    }

    /// The address of the shared allocation, and how many values point at it.
    pub(crate) fn allocation(&self) -> Option<(usize, usize)> {
        match self {
            Self::String(string) => string.allocation(),
            Self::Array(array) => Some(allocation(&array.0)),
            Self::Object(object) => Some(allocation(&object.0)),
            _ => None,
        }
    }

    /// Whether both are the very same array, object or long string, and not merely equal.
    pub fn is_shared_with(&self, other: &Self) -> bool {
        matches!((self.allocation(), other.allocation()), (Some((ours, _)), Some((theirs, _))) if ours == theirs)
    }

    /// The member called `key`, if this is an object that has one.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_object()?.get(key)
    }

    /// The member called `key`, if there is one and it is a string.
    pub fn get_str(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    /// The items of the member called `key`. There are none if it is missing or is no array.
    pub fn get_items(&self, key: &str) -> &[Value] {
        self.get(key).and_then(Value::as_array).map_or(&[], |items| items)
    }

    /// JSON's name for this kind of value: `null`, `boolean`, `number`, `string`, `array` or `object`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(_) => "number",
            Self::String(_) => "string",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
        }
    }

    /// Whether this is `null`.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The boolean, if this is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    /// The number, if this is one.
    pub fn as_number(&self) -> Option<&Number> {
        if let Self::Number(value) = self { Some(value) } else { None }
    }

    /// The number, if this is a whole one that fits.
    pub fn as_i64(&self) -> Option<i64> {
        self.as_number()?.as_i64()
    }

    /// The nearest double, if this is a number.
    pub fn as_f64(&self) -> Option<f64> {
        self.as_number().map(Number::as_f64)
    }

    /// The string, if this is one.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(value) = self { Some(value) } else { None }
    }

    /// The array, if this is one.
    pub fn as_array(&self) -> Option<&Array> {
        if let Self::Array(value) = self { Some(value) } else { None }
    }

    /// The object, if this is one.
    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(value) = self { Some(value) } else { None }
    }
}

fn allocation<T>(shared: &std::sync::Arc<T>) -> (usize, usize) {
    (std::sync::Arc::as_ptr(shared).addr(), std::sync::Arc::strong_count(shared))
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.to_text())
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

macro_rules! value_from {
    ($($variant:ident: $($source:ty),+;)+) => {$($(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )+)+};
}

value_from! {
    Bool: bool;
    Number: Number, i32, u32, i64, u64, usize;
    String: Str, &str, String;
    Array: Array, Vec<Value>;
    Object: Object;
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(source: Option<T>) -> Self {
        source.map_or(Self::Null, Into::into)
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Self::Array(items.into_iter().collect())
    }
}
