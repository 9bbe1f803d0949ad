//! The JSON number.

use std::{cmp::Ordering, fmt, sync::Arc};

/// A JSON number: an exact 64-bit integer or a double.
///
/// One that was parsed keeps its spelling, because AWS passes `0.0` and `1e3` through unchanged. One that was
/// computed prints as JavaScript prints it.
#[derive(Clone)]
pub struct Number(Repr);

#[derive(Clone)]
enum Repr {
    Integer(i64),
    Double(f64),
    Spelled(Arc<(f64, Box<str>)>),
}

/// 2^63, the first double above every `i64`.
const INTEGER_END: f64 = 9_223_372_036_854_775_808.0;

impl Number {
    /// A double, unless it is infinite or not a number, which JSON cannot hold.
    pub fn from_f64(double: f64) -> Option<Self> {
        double.is_finite().then_some(Self(Repr::Double(double)))
    }

    /// The number that `text` spells. The caller has checked it against JSON's grammar.
    pub(super) fn spelled(text: &str) -> Option<Self> {
        if let Ok(integer) = text.parse() {
            return Some(Self(Repr::Integer(integer)));
        }
        let double = text.parse::<f64>().ok()?.clamp(f64::MIN, f64::MAX);
        let usual = ryu_js::Buffer::new().format_finite(double) == text;
        Some(Self(if usual { Repr::Double(double) } else { Repr::Spelled(Arc::new((double, text.into()))) }))
    }

    /// The integer, if this was written or computed as one: `1`, but not `1.0`.
    pub fn as_integer(&self) -> Option<i64> {
        if let Repr::Integer(integer) = self.0 { Some(integer) } else { None }
    }

    /// The integer that this equals, if there is one: `1` for `1.0` too.
    pub fn as_i64(&self) -> Option<i64> {
        self.as_integer().or_else(|| {
            let double = self.as_f64();
            (double.fract() == 0.0 && (-INTEGER_END..INTEGER_END).contains(&double)).then_some(double as i64)
        })
    }

    /// The nearest double.
    pub fn as_f64(&self) -> f64 {
        match &self.0 {
            Repr::Integer(integer) => *integer as f64,
            Repr::Double(double) => *double,
            Repr::Spelled(spelled) => spelled.0,
        }
    }

    pub(super) fn with_text<T>(&self, read: impl FnOnce(&str) -> T) -> T {
        match &self.0 {
            Repr::Integer(integer) => read(itoa::Buffer::new().format(*integer)),
            Repr::Double(double) => read(ryu_js::Buffer::new().format_finite(*double)),
            Repr::Spelled(spelled) => read(&spelled.1),
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        // Integers that round to the same double still differ. Adding zero turns -0.0 into 0.0.
        let exact = |number: &Self| number.as_integer().map_or_else(|| number.as_f64() as i128, i128::from);
        (self.as_f64() + 0.0).total_cmp(&(other.as_f64() + 0.0)).then_with(|| exact(self).cmp(&exact(other)))
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

macro_rules! number_from {
    ($($source:ty),+) => {$(
        impl From<$source> for Number {
            fn from(source: $source) -> Self {
                Self(i64::try_from(source as i128).map_or(Repr::Double(source as f64), Repr::Integer))
            }
        }
    )+};
}

number_from!(i32, u32, i64, u64, usize);

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_text(|text| formatter.write_str(text))
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
