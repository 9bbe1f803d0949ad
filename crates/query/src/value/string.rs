//! The shared string.

use std::{
    borrow::Borrow,
    cmp::Ordering,
    fmt::{self, Write},
    hash::{Hash, Hasher},
    ops::Deref,
    sync::{Arc, OnceLock},
};

use smol_str::SmolStr;

/// The longest text that `SmolStr` holds without allocating.
const INLINE: usize = 23;

/// An immutable string that is cheap to clone: inline when short, shared when long.
#[derive(Clone)]
pub struct Str(Repr);

#[derive(Clone)]
enum Repr {
    Short(SmolStr),
    Long(Arc<Long>),
}

struct Long {
    text: Box<str>,
    quoted_len: OnceLock<usize>,
}

impl Str {
    /// The text.
    #[inline]
    pub fn as_str(&self) -> &str {
        match &self.0 {
            Repr::Short(short) => short,
            Repr::Long(long) => &long.text,
        }
    }

    /// Orders as Java's `compareTo` and JavaScript's `<` do: by UTF-16 code units.
    pub fn cmp_utf16(left: &str, right: &str) -> Ordering {
        let common = left.bytes().zip(right.bytes()).take_while(|(left, right)| left == right).count();
        let start = left.floor_char_boundary(common);
        left[start..].encode_utf16().cmp(right[start..].encode_utf16())
    }

    /// The length of this string as JSON text.
    pub(super) fn quoted_len(&self) -> usize {
        let measure = || self.bytes().fold(self.len() + 2, |length, byte| length + escape_growth(byte));
        match &self.0 {
            Repr::Short(_) => measure(),
            Repr::Long(long) => *long.quoted_len.get_or_init(measure),
        }
    }

    pub(super) fn write_quoted(&self, out: &mut String) {
        if self.quoted_len() > self.len() + 2 {
            write_json_string(self, out);
        } else {
            out.extend(["\"", self, "\""]);
        }
    }

    pub(super) fn allocation(&self) -> Option<(usize, usize)> {
        if let Repr::Long(long) = &self.0 { Some(super::allocation(long)) } else { None }
    }
}

/// Appends `text` to `out` as a JSON string, spelled as a [`Value`](super::Value) would spell it.
pub fn write_json_string(text: &str, out: &mut String) {
    out.push('"');
    let mut rest = text;
    while let Some(position) = rest.bytes().position(|byte| escape_growth(byte) > 0) {
        out.push_str(&rest[..position]);
        match rest.as_bytes()[position] {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str("\\\\"),
            b'\x08' => out.push_str("\\b"),
            b'\t' => out.push_str("\\t"),
            b'\n' => out.push_str("\\n"),
            b'\x0c' => out.push_str("\\f"),
            b'\r' => out.push_str("\\r"),
            control => _ = write!(out, "\\u{control:04X}"),
        }
        rest = &rest[position + 1..];
    }
    out.push_str(rest);
    out.push('"');
}

/// How many bytes longer `byte` is in JSON text.
#[inline]
fn escape_growth(byte: u8) -> usize {
    match byte {
        b'"' | b'\\' | b'\x08' | b'\t' | b'\n' | b'\x0c' | b'\r' => 1,
        ..b' ' => 5,
        _ => 0,
    }
}

impl From<&str> for Str {
    #[inline]
    fn from(text: &str) -> Self {
        if text.len() <= INLINE { Self(Repr::Short(SmolStr::new_inline(text))) } else { text.to_owned().into() }
    }
}

impl From<String> for Str {
    fn from(text: String) -> Self {
        Self(match text.len() {
            ..=INLINE => Repr::Short(SmolStr::new_inline(&text)),
            _ => Repr::Long(Arc::new(Long { text: text.into(), quoted_len: OnceLock::new() })),
        })
    }
}

impl From<&Str> for Str {
    fn from(text: &Str) -> Self {
        text.clone()
    }
}

impl Default for Str {
    #[inline]
    fn default() -> Self {
        const { Self(Repr::Short(SmolStr::new_inline(""))) }
    }
}

impl Deref for Str {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl Borrow<str> for Str {
    fn borrow(&self) -> &str {
        self
    }
}

impl AsRef<[u8]> for Str {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl PartialEq for Str {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Str {}

impl PartialEq<str> for Str {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Str {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl Ord for Str {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other)
    }
}

impl PartialOrd for Str {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Str {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.as_str().hash(hasher);
    }
}

impl fmt::Display for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.as_str(), formatter)
    }
}

impl fmt::Debug for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), formatter)
    }
}
