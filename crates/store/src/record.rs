//! Typed values as bytes, compressed when that pays.

use std::{borrow::Cow, cell::RefCell};

use lz4_flex::block::{self, CompressTable};
use serde::{Serialize, de::DeserializeOwned};
use stepwell_query::packed;

use crate::{Error, Result};

/// Shorter values seldom shrink.
const COMPRESS_FROM: usize = 256;

// The last byte of a stored value says how to read the rest.
const PLAIN: u8 = 0;
const LZ4: u8 = 1;

/// What a table can hold: any serde type, in its [`packed`] form, or a [`Blob`].
pub trait Record: Sized {
    /// The bytes.
    fn to_bytes(&self) -> Cow<'_, [u8]>;

    /// The record that had these bytes.
    fn from_bytes(bytes: Vec<u8>) -> Result<Self>;
}

impl<T: Serialize + DeserializeOwned> Record for T {
    fn to_bytes(&self) -> Cow<'_, [u8]> {
        packed::pack(self).into()
    }

    fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Ok(packed::unpack(&bytes)?)
    }
}

/// Bytes that their owner packs and unpacks itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Blob(pub Vec<u8>);

impl Record for Blob {
    fn to_bytes(&self) -> Cow<'_, [u8]> {
        self.0.as_slice().into()
    }

    fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Ok(Self(bytes))
    }
}

pub(crate) fn encode(record: &impl Record) -> Vec<u8> {
    let plain = record.to_bytes();
    let compressed = (plain.len() >= COMPRESS_FROM).then(|| compress(&plain)).flatten();
    compressed.unwrap_or_else(|| [&plain, &[PLAIN][..]].concat())
}

/// The stored form, if compressing makes it shorter.
fn compress(plain: &[u8]) -> Option<Vec<u8>> {
    thread_local! {
        /// Fresh ones would cost as much as the compressing.
        static SCRATCH: RefCell<(Vec<u8>, CompressTable)> = RefCell::default();
    }
    SCRATCH.with_borrow_mut(|(output, table)| {
        output.resize(output.len().max(block::get_maximum_output_size(plain.len())), 0);
        let length = block::compress_into_with_table(plain, output, table).ok()?;
        let size = u32::try_from(plain.len()).ok()?.to_le_bytes();
        (size.len() + length < plain.len()).then(|| [&size, &output[..length], &[LZ4]].concat())
    })
}

pub(crate) fn decode<R: Record>(stored: &[u8]) -> Result<R> {
    let bytes = match stored.split_last() {
        Some((&PLAIN, plain)) => Some(plain.to_vec()),
        Some((&LZ4, compressed)) => block::decompress_size_prepended(compressed).ok(),
        _ => None,
    };
    R::from_bytes(bytes.ok_or_else(|| Error::Damaged("a stored value is damaged".to_owned()))?)
}
