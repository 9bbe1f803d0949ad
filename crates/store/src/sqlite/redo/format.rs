//! The bytes of the log's two files. Numbers are big-endian.
//!
//! | part | bytes |
//! |---|---|
//! | the log | a header of 4 KiB, then two halves. Format 1 had no header, and its file grew as it was filled. |
//! | the header | `STPWredo`, the log's id (8), zeros |
//! | a half | commits, one after another |
//! | a commit | its serial number (8), the length of its writes (4), a checksum (4), the writes |
//! | a write | its table's id (1), the lengths of its key (4) and its value (4), the key, the value |
//! | `NAME-acked` | the log's id (8), the next serial number (8), a checksum (4) |

use bytes::{Buf, BufMut};

use crate::{Space, Write};

/// The size of each half. It bounds the memory that recent rows take, and the time to recover.
pub(in crate::sqlite) const HALF: usize = 2 << 20;

/// A whole block, so that no commit's write touches it.
pub(super) const LOG_HEADER: usize = 4096;

pub(super) const LOG_SIZE: usize = LOG_HEADER + 2 * HALF;

const MAGIC: &[u8] = b"STPWredo";
const COMMIT_HEADER: usize = 8 + 4 + 4;
const WRITE_HEADER: usize = 1 + 4 + 4;

/// The length of value that stands for a deletion.
const NO_VALUE: u32 = u32::MAX;

pub(super) fn half_start(half: usize) -> usize {
    LOG_HEADER + half * HALF
}

/// The header, without its zeros.
pub(super) fn log_header(id: i64) -> Vec<u8> {
    [MAGIC, &id.to_be_bytes()].concat()
}

pub(super) fn read_log_id(log: &[u8]) -> Option<i64> {
    log.strip_prefix(MAGIC)?.try_get_i64().ok()
}

/// How many bytes a commit of these writes takes in the log.
pub(in crate::sqlite) fn commit_size(writes: &[Write]) -> usize {
    let sizes = writes.iter().map(|write| WRITE_HEADER + write.key.len() + write.value.as_ref().map_or(0, Vec::len));
    COMMIT_HEADER + sizes.sum::<usize>()
}

/// Replaces what is in `buffer` with a commit.
pub(super) fn write_commit(buffer: &mut Vec<u8>, serial: i64, writes: &[Write]) {
    buffer.clear();
    buffer.put_bytes(0, COMMIT_HEADER);
    for Write { space, key, value } in writes {
        buffer.put_u8(space.id());
        buffer.put_u32(key.len() as u32);
        buffer.put_u32(value.as_ref().map_or(NO_VALUE, |value| value.len() as u32));
        buffer.put_slice(key);
        buffer.put_slice(value.as_deref().unwrap_or_default());
    }
    let (mut header, body) = buffer.split_at_mut(COMMIT_HEADER);
    header.put_i64(serial);
    header.put_u32(body.len() as u32);
    header.put_u32(checksum(serial, body));
}

/// Takes the commit `serial` off the front of `bytes`, if it is there whole, and gives the bytes of its writes.
pub(super) fn take_commit<'a>(bytes: &mut &'a [u8], serial: i64) -> Option<&'a [u8]> {
    if bytes.try_get_i64().ok()? != serial {
        return None;
    }
    let length = bytes.try_get_u32().ok()?;
    let sum = bytes.try_get_u32().ok()?;
    let body = bytes.split_off(..length as usize)?;
    (checksum(serial, body) == sum).then_some(body)
}

/// The writes of a commit, unless one is malformed or is to a table that is not in `spaces`.
pub(super) fn read_writes(mut body: &[u8], spaces: &[Space]) -> Option<Vec<Write>> {
    let mut writes = Vec::new();
    while !body.is_empty() {
        let id = body.try_get_u8().ok()?;
        let key_length = body.try_get_u32().ok()?;
        let value_length = body.try_get_u32().ok()?;
        let key = body.split_off(..key_length as usize)?.to_vec();
        let value = match value_length {
            NO_VALUE => None,
            length => Some(body.split_off(..length as usize)?.to_vec()),
        };
        let space = *spaces.iter().find(|space| space.id() == id)?;
        writes.push(Write { space, key, value });
    }
    Some(writes)
}

/// Covers the serial number, so that a new header before old writes does not pass.
fn checksum(serial: i64, body: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&serial.to_be_bytes());
    hasher.update(body);
    hasher.finalize()
}

/// What `NAME-acked` says: every commit of the log `id` before `next_serial` was on disk.
pub(super) struct Acknowledged {
    pub(super) id: i64,
    pub(super) next_serial: i64,
}

impl Acknowledged {
    pub(super) fn to_bytes(&self) -> [u8; 20] {
        let mut bytes = [0; 20];
        let mut rest = &mut bytes[..];
        rest.put_i64(self.id);
        rest.put_i64(self.next_serial);
        rest.put_u32(checksum(self.id, &self.next_serial.to_be_bytes()));
        bytes
    }

    pub(super) fn from_bytes(mut bytes: &[u8]) -> Option<Self> {
        let id = bytes.try_get_i64().ok()?;
        let next_serial = bytes.try_get_i64().ok()?;
        let sum = bytes.try_get_u32().ok()?;
        (checksum(id, &next_serial.to_be_bytes()) == sum).then_some(Self { id, next_serial })
    }
}
