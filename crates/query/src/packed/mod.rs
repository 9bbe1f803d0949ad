//! The binary form in which anything that holds [`Value`]s is stored.
//!
//! A blob is a table of values followed by a body that refers to them by index. The body is its owner's business. A
//! value that is shared in memory has one entry however often it appears, and a changed object refers to the members
//! that did not change.
//!
//! A [`Packer`] carries that sharing across the blobs of one execution. It moves each large value into a *part*, a
//! blob of its own that is stored once and that later blobs refer to by number. A large value whose text is nearly
//! that of a recent part is stored as pieces of that text.
//!
//! These bytes are stored, so they must never change. The tests of `stepwell-schema` pin them.

mod pieces;
mod read;

use std::{cell::Cell, collections::VecDeque, mem};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use self::pieces::{Overlap, Piece};
pub use self::read::{Unpacker, ValueReader};
use crate::Value;

/// A value that adds this many bytes of its own is worth a part.
pub const PART_SIZE: usize = 2048;

/// The most parts in one series. Past it, large values stay in the blobs that hold them.
pub const MAX_PARTS: u32 = 1 << 20;

/// How many of the latest parts a new one is compared with. Each iteration of a Map may have a list that grows.
const MAX_BASES: usize = 64;

/// Up to this size, text is more compact than entries for the children.
const TEXT_SIZE: usize = 192;

/// The buffers of a larger blob are not kept for the next.
const SPARE_SIZE: usize = 64 << 10;

/// The most bytes that a count or a part's number takes.
const MAX_NUMBER_SIZE: usize = 5;

/// Room at the end of a blob, so that its owner can add a codec byte without moving it.
const SLACK: usize = 1;

/// Bytes that are not what [`write()`] wrote.
#[derive(Debug, thiserror::Error)]
#[error("stored data is damaged: {0}")]
pub struct Damaged(String);

impl From<postcard::Error> for Damaged {
    fn from(error: postcard::Error) -> Self {
        Self(error.to_string())
    }
}

/// One value of a blob's table. Children come before their parents.
#[derive(Serialize, Deserialize)]
enum Entry<'a> {
    Text {
        depth: usize,
        text: &'a str,
    },
    Part(u32),
    Array(Vec<u32>),
    Object(Vec<(&'a str, u32)>),
    /// With a depth of 0, the pieces are the contents of a string.
    Pieces {
        depth: usize,
        pieces: Vec<StoredPiece<'a>>,
    },
}

#[derive(Serialize, Deserialize)]
enum StoredPiece<'a> {
    Text(&'a str),
    Copy { part: u32, start: usize, length: usize },
}

/// The text that pieces are cut from: the contents of a string, or else JSON that has been produced already.
fn raw_text(value: &Value) -> Option<&str> {
    value.as_str().or_else(|| value.kept_text().map(|text| text.as_str()))
}

thread_local! {
    /// The last blob's table and body, emptied. Their memory is still in the processor's cache.
    static SPARE: Cell<(Table, Vec<u8>)> = Cell::default();
}

/// Makes a blob, whose values and body `fill` supplies.
///
/// With a packer, large values become parts, and the blob must be stored together with [`Packer::take_parts`].
pub fn write(mut packer: Option<&mut Packer>, fill: impl FnOnce(&mut ValueWriter, &mut Vec<u8>)) -> Vec<u8> {
    let (table, mut body) = SPARE.take();
    let mut writer = ValueWriter { table, packer: packer.as_deref_mut().map(mem::take), scratch: String::new() };
    fill(&mut writer, &mut body);
    let blob = writer.table.take_blob(&body);
    if let (Some(packer), Some(used)) = (packer, writer.packer) {
        *packer = used;
    }
    if blob.len() <= SPARE_SIZE {
        body.clear();
        SPARE.set((writer.table, body));
    }
    blob
}

/// The numbers of the parts that `blob` refers to directly.
pub fn needs(blob: &[u8]) -> Result<Vec<u32>, Damaged> {
    Ok(postcard::take_from_bytes(blob)?.0)
}

/// Packs a series of blobs that share their large values.
#[derive(Default)]
pub struct Packer {
    /// By address. Holding the value keeps the address from being used again.
    stored: HashMap<usize, (Value, u32)>,
    /// The latest of those that are stored as text, oldest first: each one's address, and where its text is.
    bases: VecDeque<(usize, Vec<Piece>)>,
    fresh: Vec<(u32, Vec<u8>)>,
    part_count: u32,
}

impl Packer {
    /// The parts made since the last call, by number. Values that nothing else holds any more are let go.
    pub fn take_parts(&mut self) -> Vec<(u32, Vec<u8>)> {
        self.stored.retain(|_, (value, _)| value.allocation().is_some_and(|(_, holders)| holders > 1));
        self.bases.retain(|(address, _)| self.stored.contains_key(address));
        mem::take(&mut self.fresh)
    }

    /// The size of the parts' values that are still in use.
    pub fn held_bytes(&self) -> usize {
        self.stored.values().map(|(value, _)| value.size()).sum()
    }

    /// How many parts have ever been made.
    pub fn part_count(&self) -> u32 {
        self.part_count
    }

    fn number_of(&self, value: &Value) -> Option<u32> {
        self.stored.get(&value.allocation()?.0).map(|(_, number)| *number)
    }

    /// `pieces` say where its text is, if it is stored as text.
    fn remember(&mut self, value: Value, number: u32, pieces: Option<Vec<Piece>>) {
        let Some((address, _)) = value.allocation() else { return };
        self.stored.insert(address, (value, number));
        self.bases.extend(pieces.map(|pieces| (address, pieces)));
        if self.bases.len() > MAX_BASES {
            self.bases.pop_front();
        }
    }

    /// Adds the part whose value is the last in `table`.
    fn add_part(&mut self, mut table: Table) -> u32 {
        let number = self.part_count;
        self.part_count += 1;
        self.fresh.push((number, table.take_blob(&append(&(table.count - 1), Vec::new()))));
        number
    }

    /// The pieces of the recent part that shares most of `text`, or of the latest that shares nearly all of it.
    fn closest_base(&self, text: &str) -> Option<(Vec<Piece>, Overlap)> {
        let mut closest = None;
        let mut most_shared = 0;
        for (address, pieces) in self.bases.iter().rev() {
            let Some(base) = self.stored.get(address).and_then(|(value, _)| raw_text(value)) else { continue };
            let overlap = Overlap::of(base, text);
            if overlap.size() > most_shared {
                most_shared = overlap.size();
                closest = Some((pieces, overlap));
            }
            if text.len() - most_shared < PART_SIZE.min(text.len() / 8) {
                break;
            }
        }
        closest.map(|(pieces, overlap)| (pieces.clone(), overlap))
    }

    /// Makes a part of a value as text: as pieces of earlier parts if that pays, and otherwise whole.
    fn add_text(&mut self, value: &Value) -> u32 {
        let own_text = if let Value::String(contents) = value { contents.clone() } else { value.to_text() };
        let text = own_text.as_str();
        let spliced = self.closest_base(text).and_then(|(base, overlap)| {
            pieces::splice(&base, overlap, text, |chunk| self.add_part(Table::of_text(&chunk.into())))
        });
        let number = self.add_part(match &spliced {
            Some(pieces) => Table::of_pieces(pieces, text, value.depth()),
            None => Table::of_text(value),
        });
        self.remember(value.clone(), number, spliced.or_else(|| Some(vec![Piece::whole(number, text.len())])));
        number
    }
}

#[derive(Default)]
struct Table {
    needs: Vec<u32>,
    count: u32,
    entries: Vec<u8>,
    /// By address. Holding the value keeps the address from being used again.
    seen: HashMap<usize, (Value, u32)>,
}

impl Table {
    fn of_text(value: &Value) -> Self {
        let mut table = Self::default();
        table.push(&Entry::Text { depth: value.depth(), text: &value.to_text() });
        table
    }

    fn of_pieces(pieces: &[Piece], mut text: &str, depth: usize) -> Self {
        let mut table = Self::default();
        let mut stored = Vec::new();
        for &Piece { length, source } in pieces {
            let (own_text, rest) = text.split_at(length);
            text = rest;
            table.needs.extend(source.map(|source| source.part));
            stored.push(match source {
                Some(source) => StoredPiece::Copy { part: source.part, start: source.start, length },
                None => StoredPiece::Text(own_text),
            });
        }
        table.needs.sort_unstable();
        table.needs.dedup();
        table.push(&Entry::Pieces { depth, pieces: stored });
        table
    }

    fn push(&mut self, entry: &Entry<'_>) -> u32 {
        self.entries = append(entry, mem::take(&mut self.entries));
        self.count += 1;
        self.count - 1
    }

    /// The blob of this table and `body`, which leaves the table empty.
    fn take_blob(&mut self, body: &[u8]) -> Vec<u8> {
        let header_size = MAX_NUMBER_SIZE * (self.needs.len() + 2);
        let blob = Vec::with_capacity(header_size + self.entries.len() + body.len() + SLACK);
        let mut blob = append(&(&self.needs, self.entries.len()), blob);
        blob.append(&mut self.entries);
        blob.extend_from_slice(body);
        self.needs.clear();
        self.seen.clear();
        self.count = 0;
        blob
    }
}

/// Builds the table of values of the blob that is being written.
#[derive(Default)]
pub struct ValueWriter {
    table: Table,
    packer: Option<Packer>,
    scratch: String,
}

impl ValueWriter {
    /// How many parts the packer has ever made, counting those for the values given so far.
    pub fn part_count(&self) -> u32 {
        self.packer.as_ref().map_or(0, Packer::part_count)
    }

    /// Adds `value` to the table unless it is there, and gives its index.
    pub fn index_of(&mut self, value: &Value) -> u32 {
        let Some((address, _)) = value.allocation() else { return self.define_as_new_text(value) };
        if let Some((_, index)) = self.table.seen.get(&address) {
            return *index;
        }
        let index = match self.part_of(value) {
            Some(number) => {
                self.table.needs.push(number);
                self.table.push(&Entry::Part(number))
            }
            None => self.define(value),
        };
        self.table.seen.insert(address, (value.clone(), index));
        index
    }

    /// The part that holds `value`, made now if it deserves one.
    fn part_of(&mut self, value: &Value) -> Option<u32> {
        if value.size() < PART_SIZE {
            return None;
        }
        let packer = self.packer.as_ref()?;
        if let Some(number) = packer.number_of(value) {
            return Some(number);
        }
        let in_large_children: usize = value.parsed_children().map(Value::size).filter(|size| *size >= PART_SIZE).sum();
        let is_text = in_large_children == 0 || self.is_best_as_text(value);
        if !is_text && value.size().saturating_sub(in_large_children) < PART_SIZE {
            return None;
        }
        // A chunk of its text, and the parts that enclose it, at most one for each level of nesting, need numbers too.
        if packer.part_count >= MAX_PARTS - crate::MAX_DEPTH as u32 - 2 {
            return None;
        }
        if is_text {
            return Some(self.packer.as_mut()?.add_text(value));
        }
        let outer = mem::take(&mut self.table);
        self.define(value);
        let table = mem::replace(&mut self.table, outer);
        let packer = self.packer.as_mut()?;
        let number = packer.add_part(table);
        packer.remember(value.clone(), number, None);
        Some(number)
    }

    /// Copying text that exists is quickest, unless it would store a part's value a second time.
    fn is_best_as_text(&self, value: &Value) -> bool {
        let is_stored = |child: &Value| {
            child.size() >= PART_SIZE && self.packer.as_ref().is_some_and(|packer| packer.number_of(child).is_some())
        };
        value.size() <= TEXT_SIZE || (value.kept_text().is_some() && !value.parsed_children().any(is_stored))
    }

    fn define(&mut self, value: &Value) -> u32 {
        // A long run of small children is one piece of text, not an entry each.
        let is_shared = |child: &Value| child.size() > TEXT_SIZE;
        let entry = match value {
            _ if self.is_best_as_text(value) || !value.parsed_children().any(is_shared) => None,
            Value::Array(array) => Some(Entry::Array(array.iter().map(|item| self.index_of(item)).collect())),
            Value::Object(object) => {
                Some(Entry::Object(object.iter().map(|(key, member)| (key.as_str(), self.index_of(member))).collect()))
            }
            _ => None,
        };
        match entry {
            Some(entry) => self.table.push(&entry),
            // Middling values, such as results, are the ones that the next blob tends to hold again.
            None if (TEXT_SIZE..PART_SIZE).contains(&value.size()) || value.kept_text().is_some() => {
                self.table.push(&Entry::Text { depth: value.depth(), text: &value.to_text() })
            }
            None => self.define_as_new_text(value),
        }
    }

    /// Writes the value's text, and does not keep it with the value.
    fn define_as_new_text(&mut self, value: &Value) -> u32 {
        self.scratch.clear();
        self.scratch.reserve(TEXT_SIZE);
        value.write_to(&mut self.scratch);
        self.table.push(&Entry::Text { depth: value.depth(), text: &self.scratch })
    }
}

fn append<T: Serialize + ?Sized>(subject: &T, bytes: Vec<u8>) -> Vec<u8> {
    postcard::to_extend(subject, bytes).expect("these sequences have known lengths, and a Vec grows")
}
