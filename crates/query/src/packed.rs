//! The binary form in which anything that holds [`Value`]s is stored.
//!
//! A blob is a table of values followed by a `postcard` body that refers to them by index. A value that is shared in
//! memory has one entry however often it appears, and a changed object refers to the members that did not change.
//!
//! A [`Packer`] carries that sharing across the blobs of one execution. It moves each large value into a *part*, a
//! blob of its own that is stored once and that later blobs refer to by number.

use std::{
    cell::{Cell, RefCell},
    mem,
};

use foldhash::HashMap;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::Value;

/// A value that adds this many bytes of its own is worth a part.
pub const PART_SIZE: usize = 2048;

/// The most parts in one series. Past it, large values stay in the blobs that hold them.
pub const MAX_PARTS: u32 = 1 << 20;

/// Up to this size, text is more compact than entries for the children.
const TEXT_SIZE: usize = 192;

/// The buffers of a larger blob are not kept for the next.
const SPARE_SIZE: usize = 64 << 10;

/// Room at the end of a blob, so that its owner can add a few numbers without moving it.
const SLACK: usize = 32;

/// Bytes that are not what [`pack`] wrote for the type asked for.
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
    Text { depth: usize, text: &'a str },
    Part(u32),
    Array(Vec<u32>),
    Object(Vec<(&'a str, u32)>),
}

// serde passes no context to `Serialize` or `Deserialize`, so the table of the blob at hand waits here.
thread_local! {
    static WRITING: RefCell<Option<Writer>> = const { RefCell::new(None) };
    static READING: RefCell<Option<Reader>> = const { RefCell::new(None) };
    /// The last blob's table and body, emptied. Their memory is still in the processor's cache.
    static SPARE: Cell<(Table, Vec<u8>)> = Cell::default();
}

/// Packs `subject` into a blob that needs no parts.
pub fn pack<T: Serialize + ?Sized>(subject: &T) -> Vec<u8> {
    write(subject, None).0
}

/// Unpacks a blob that needs no parts.
pub fn unpack<T: DeserializeOwned>(blob: &[u8]) -> Result<T, Damaged> {
    Unpacker::default().unpack(blob)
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
    fresh: Vec<(u32, Vec<u8>)>,
    part_count: u32,
}

impl Packer {
    /// Packs `subject`. The blob must be stored together with [`Self::take_parts`].
    pub fn pack<T: Serialize + ?Sized>(&mut self, subject: &T) -> Vec<u8> {
        let (blob, packer) = write(subject, Some(mem::take(self)));
        *self = packer.unwrap_or_default();
        blob
    }

    /// The parts made since the last call, by number. Values that nothing else holds any more are let go.
    pub fn take_parts(&mut self) -> Vec<(u32, Vec<u8>)> {
        self.stored.retain(|_, (value, _)| value.allocation().is_some_and(|(_, holders)| holders > 1));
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

    fn remember(&mut self, value: Value, number: u32) {
        if let Some((address, _)) = value.allocation() {
            self.stored.insert(address, (value, number));
        }
    }
}

/// Unpacks blobs that a [`Packer`] wrote.
#[derive(Default)]
pub struct Unpacker {
    parts: HashMap<u32, Value>,
}

impl Unpacker {
    /// Whether that part has been added.
    pub fn has(&self, number: u32) -> bool {
        self.parts.contains_key(&number)
    }

    /// Adds a part. Those that it [`needs`] have lower numbers and must be added first.
    pub fn add(&mut self, number: u32, part: &[u8]) -> Result<(), Damaged> {
        let (mut reader, body) = self.reader(part)?;
        self.parts.insert(number, reader.value_at(postcard::from_bytes(body)?)?);
        Ok(())
    }

    /// Unpacks a blob, given all that it [`needs`]. If `T` is only the first member of a tuple, the rest is not read.
    pub fn unpack<T: DeserializeOwned>(&self, blob: &[u8]) -> Result<T, Damaged> {
        let (reader, body) = self.reader(blob)?;
        READING.set(Some(reader));
        let subject = postcard::from_bytes(body);
        READING.take();
        Ok(subject?)
    }

    /// A packer that carries on a series which has made `part_count` parts so far.
    pub fn into_packer(self, part_count: u32) -> Packer {
        let mut packer = Packer { part_count, ..Packer::default() };
        for (number, value) in self.parts {
            packer.remember(value, number);
        }
        packer
    }

    /// A reader of the blob's table, and its body.
    fn reader<'a>(&self, blob: &'a [u8]) -> Result<(Reader, &'a [u8]), Damaged> {
        let ((needs, entries), body) = postcard::take_from_bytes::<(Vec<u32>, &[u8])>(blob)?;
        let parts = needs.into_iter().filter_map(|number| Some((number, self.parts.get(&number)?.clone()))).collect();
        Ok((Reader { parts, entries: entries.to_vec(), read: 0, values: Vec::new() }, body))
    }
}

/// Builds the values of a table, no further than they are asked for.
struct Reader {
    parts: HashMap<u32, Value>,
    entries: Vec<u8>,
    /// How many bytes of `entries` have become `values`.
    read: usize,
    values: Vec<Value>,
}

impl Reader {
    fn value_at(&mut self, index: u32) -> Result<Value, Damaged> {
        while self.values.len() <= index as usize {
            let (entry, rest) = postcard::take_from_bytes(&self.entries[self.read..])?;
            let child = |index: u32| self.values.get(index as usize).cloned();
            let value = match entry {
                Entry::Text { depth, text } => Value::from_own_text(text, depth).ok(),
                Entry::Part(number) => self.parts.get(&number).cloned(),
                Entry::Array(items) => items.into_iter().map(child).collect(),
                Entry::Object(members) => {
                    let members = members.into_iter().map(|(key, index)| Some((key, child(index)?)));
                    members.collect::<Option<_>>().map(Value::Object)
                }
            };
            self.read = self.entries.len() - rest.len();
            self.values.push(value.ok_or_else(|| Damaged(format!("value {} cannot be read", self.values.len())))?);
        }
        Ok(self.values[index as usize].clone())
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
    fn push(&mut self, entry: &Entry<'_>) -> u32 {
        self.entries = append(entry, mem::take(&mut self.entries));
        self.count += 1;
        self.count - 1
    }

    /// The blob of this table and `body`, which leaves the table empty.
    fn take_blob(&mut self, body: &[u8]) -> Vec<u8> {
        let blob = Vec::with_capacity(self.entries.len() + body.len() + SLACK);
        let mut blob = append(&(&self.needs, self.entries.len()), blob);
        blob.append(&mut self.entries);
        blob.extend_from_slice(body);
        self.needs.clear();
        self.seen.clear();
        self.count = 0;
        blob
    }
}

struct Writer {
    table: Table,
    packer: Option<Packer>,
    scratch: String,
}

impl Writer {
    fn index_of(&mut self, value: &Value) -> u32 {
        let Some((address, _)) = value.allocation() else { return self.define(value) };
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
        let packer = self.packer.as_ref().filter(|_| value.size() >= PART_SIZE)?;
        if let Some(number) = packer.number_of(value) {
            return Some(number);
        }
        let large_children = value.parsed_children().map(Value::size).filter(|size| *size >= PART_SIZE);
        if !self.is_best_as_text(value) && value.size().saturating_sub(large_children.sum()) < PART_SIZE {
            return None;
        }
        // The parts that enclose this one, at most one for each level of nesting, still need their numbers.
        if packer.part_count >= MAX_PARTS - crate::MAX_DEPTH as u32 - 1 {
            return None;
        }
        let outer = mem::take(&mut self.table);
        let index = self.define(value);
        let part = mem::replace(&mut self.table, outer).take_blob(&append(&index, Vec::new()));
        let packer = self.packer.as_mut()?;
        let number = packer.part_count;
        packer.part_count += 1;
        packer.fresh.push((number, part));
        packer.remember(value.clone(), number);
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
            None => {
                self.scratch.clear();
                value.write_to(&mut self.scratch);
                self.table.push(&Entry::Text { depth: value.depth(), text: &self.scratch })
            }
        }
    }
}

fn write<T: Serialize + ?Sized>(subject: &T, packer: Option<Packer>) -> (Vec<u8>, Option<Packer>) {
    let (table, body) = SPARE.take();
    let outer = WRITING.replace(Some(Writer { table, packer, scratch: String::with_capacity(TEXT_SIZE) }));
    let mut body = append(subject, body);
    let Writer { mut table, packer, .. } = WRITING.replace(outer).expect("it was set above");
    let blob = table.take_blob(&body);
    if blob.len() <= SPARE_SIZE {
        body.clear();
        SPARE.set((table, body));
    }
    (blob, packer)
}

fn append<T: Serialize + ?Sized>(subject: &T, bytes: Vec<u8>) -> Vec<u8> {
    postcard::to_extend(subject, bytes).expect("stored types have sequences of known length, and a Vec grows")
}

/// The index of `value` in the table of the blob being written.
pub(crate) fn index_of(value: &Value) -> Result<u32, &'static str> {
    WRITING.with_borrow_mut(|writer| Ok(writer.as_mut().ok_or("a value's binary form needs `pack`")?.index_of(value)))
}

/// The value at `index` in the table of the blob being read.
pub(crate) fn value_at(index: u32) -> Result<Value, Damaged> {
    let outside = || Damaged("a value's binary form needs `unpack`".to_owned());
    READING.with_borrow_mut(|reader| reader.as_mut().ok_or_else(outside)?.value_at(index))
}
