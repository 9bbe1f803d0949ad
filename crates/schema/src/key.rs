//! Typed keys as bytes that sort the same way.

use stepwell_query::Str;

use crate::{Error, Result};

/// Something whose bytes sort as it does, and are never the beginning of another's.
pub trait Key: Sized {
    /// Appends the bytes.
    fn write(&self, out: &mut Vec<u8>);

    /// Takes one key off the front of `bytes`.
    fn read(bytes: &mut &[u8]) -> Option<Self>;

    /// The bytes.
    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(32);
        self.write(&mut bytes);
        bytes
    }

    /// The key that has exactly these bytes.
    fn from_bytes(mut bytes: &[u8]) -> Result<Self> {
        match Self::read(&mut bytes) {
            Some(key) if bytes.is_empty() => Ok(key),
            _ => Err(Error::Damaged("a stored key is damaged".to_owned())),
        }
    }
}

/// The leading fields of the tuple `K`.
pub trait PrefixOf<K>: Key {}

macro_rules! integer_key {
    ($($integer:ty),+) => {$(
        impl Key for $integer {
            fn write(&self, out: &mut Vec<u8>) {
                // Flipping a sign bit puts negative numbers first.
                out.extend((self ^ Self::MIN).to_be_bytes());
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                let (head, rest) = bytes.split_first_chunk()?;
                *bytes = rest;
                Some(Self::from_be_bytes(*head) ^ Self::MIN)
            }
        }
    )+};
}

integer_key!(u8, u32, u64, i64);

// Text ends with a zero byte. A zero or a one within it is written as a one followed by a one or a two.
const END: u8 = 0;
const ESCAPE: u8 = 1;

impl Key for Str {
    fn write(&self, out: &mut Vec<u8>) {
        out.reserve(self.len() + 1);
        let mut rest = self.as_bytes();
        while let Some(position) = memchr::memchr2(END, ESCAPE, rest) {
            out.extend_from_slice(&rest[..position]);
            out.extend([ESCAPE, rest[position] + 1]);
            rest = &rest[position + 1..];
        }
        out.extend_from_slice(rest);
        out.push(END);
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes);
        bytes
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let mut text = Vec::new();
        loop {
            match *bytes.split_off_first()? {
                END => return String::from_utf8(text).ok().map(Self::from),
                ESCAPE => text.push(bytes.split_off_first()?.checked_sub(1)?),
                byte => text.push(byte),
            }
        }
    }
}

macro_rules! tuple_key {
    ($(($($field:ident $index:tt),+))+) => {$(
        impl<$($field: Key),+> Key for ($($field,)+) {
            fn write(&self, out: &mut Vec<u8>) {
                $(self.$index.write(out);)+
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                Some(($($field::read(bytes)?,)+))
            }
        }
    )+};
}

tuple_key!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));

macro_rules! prefixes {
    ($($($lead:ident)+ | $($rest:ident)+,)+) => {$(
        impl<$($lead: Key,)+ $($rest),+> PrefixOf<($($lead,)+ $($rest),+)> for ($($lead,)+) {}
    )+};
}

prefixes! {
    A | B,
    A | B C, A B | C,
    A | B C D, A B | C D, A B C | D,
    A | B C D E, A B | C D E, A B C | D E, A B C D | E,
}
