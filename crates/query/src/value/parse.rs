//! JSON text to a value. It is our own because numbers must keep their spelling.

use super::{MAX_DEPTH, Number, Str, Value};

/// Why text is not JSON, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem} at line {line}, column {column}")]
pub struct ParseError {
    /// What is wrong.
    pub problem: String,
    /// The offset of the offending byte.
    pub offset: usize,
    /// Its line, from 1.
    pub line: usize,
    /// Its column in characters, from 1.
    pub column: usize,
    /// Whether it was JSON as far as it was read, but nested past the limit.
    pub is_too_deep: bool,
    pub(crate) expected: Expected,
}

/// What should have come where the text went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Expected {
    Value,
    Key,
    Colon,
    /// What follows an array's item.
    ItemEnd,
    /// What follows an object's member.
    MemberEnd,
    Other(&'static str),
}

impl Expected {
    fn description(self) -> &'static str {
        match self {
            Self::Value => "a JSON value",
            Self::Key => "a key in double quotes",
            Self::Colon => "':'",
            Self::ItemEnd => "',' or ']'",
            Self::MemberEnd => "',' or '}'",
            Self::Other(description) => description,
        }
    }
}

/// A shorter member is parsed with its object.
const MIN_DEFERRED_SIZE: usize = 256;

/// Each level that is deferred is read and copied once more, so deeper text is parsed at once.
const MAX_DEFERRED_DEPTH: usize = 12;

type Result<T> = std::result::Result<T, Box<ParseError>>;

pub(super) fn parse(text: &str) -> std::result::Result<Value, ParseError> {
    Parser::<true>::new(text, MAX_DEPTH).whole().map_err(|error| *error)
}

/// Parses the text of a node that is `depth` deep. The large members of an object stay unparsed, since most states
/// read a few fields and pass the rest along.
pub(super) fn parse_node(text: &str, depth: usize) -> Option<Value> {
    let defers_members = depth <= MAX_DEFERRED_DEPTH;
    Parser::<true> { defers_members, ..Parser::new(text, depth) }.whole().ok()
}

/// The depth of `text`, if it is JSON with no white space and no needless escape.
pub(super) fn skim(text: &str) -> Option<usize> {
    let mut parser = Parser::<false>::new(text, MAX_DEPTH);
    parser.whole().ok().map(|_| parser.deepest)
}

/// With `BUILDS` false it only checks that the text is compact JSON, and the values that it returns mean nothing.
struct Parser<'a, const BUILDS: bool> {
    text: &'a str,
    max_depth: usize,
    /// Whether the large members of the outermost object stay unparsed.
    defers_members: bool,
    deepest: usize,
    at: usize,
    // The children of every open array and object, so that each is allocated once at its final size.
    items: Vec<Value>,
    members: Vec<(Str, Value)>,
    /// The keys of every open object as they are written, if a repeated one is an error.
    unique_keys: Option<Vec<&'a str>>,
}

impl<'a, const BUILDS: bool> Parser<'a, BUILDS> {
    fn new(text: &'a str, max_depth: usize) -> Self {
        Self {
            text,
            max_depth,
            defers_members: false,
            deepest: 0,
            at: 0,
            items: Vec::new(),
            members: Vec::new(),
            unique_keys: None,
        }
    }

    fn whole(&mut self) -> Result<Value> {
        let value = self.value(0)?;
        if self.peek_token().is_some() { Err(self.expected(Expected::Other("the end of the text"))) } else { Ok(value) }
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        match self.peek_token() {
            Some(b'[' | b'{') if depth == self.max_depth => Err(Box::new(ParseError {
                is_too_deep: true,
                ..*self.error(format!("nested deeper than {depth} levels"), Expected::Other("less nesting"))
            })),
            Some(b'[') => self.array(depth + 1),
            Some(b'{') => self.object(depth + 1),
            Some(b'"') => self.string().map(Value::String),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ => self.literal(),
        }
    }

    fn array(&mut self, depth: usize) -> Result<Value> {
        let first = self.items.len();
        self.at += 1;
        self.deepest = self.deepest.max(depth);
        if !self.take_token(b']') {
            loop {
                let item = self.value(depth)?;
                if BUILDS {
                    self.items.push(item);
                }
                if self.ends_with(b']', Expected::ItemEnd)? {
                    break;
                }
            }
        }
        Ok(if BUILDS { self.items.drain(first..).collect() } else { Value::Null })
    }

    fn object(&mut self, depth: usize) -> Result<Value> {
        let first = self.members.len();
        let first_key = self.unique_keys.as_ref().map_or(0, Vec::len);
        self.at += 1;
        self.deepest = self.deepest.max(depth);
        if !self.take_token(b'}') {
            loop {
                if self.peek_token() != Some(b'"') {
                    return Err(self.expected(Expected::Key));
                }
                let key_start = self.at;
                let key = self.string()?;
                if !BUILDS && let Some(keys) = &mut self.unique_keys {
                    keys.push(&self.text[key_start..self.at]);
                }
                if !self.take_token(b':') {
                    return Err(self.expected(Expected::Colon));
                }
                let deferred = if BUILDS && self.defers_members && depth == 1 { self.unparsed() } else { None };
                let member = match deferred {
                    Some(member) => member,
                    None => self.value(depth)?,
                };
                if BUILDS {
                    self.members.push((key, member));
                }
                if self.ends_with(b'}', Expected::MemberEnd)? {
                    break;
                }
            }
        }
        if !BUILDS && self.has_repeated_key(first_key) {
            return Err(self.expected(Expected::Other("no repeated key")));
        }
        Ok(if BUILDS { Value::Object(self.members.drain(first..).collect::<Vec<_>>().into()) } else { Value::Null })
    }

    /// Checks and forgets the keys of the object that has just ended.
    fn has_repeated_key(&mut self, first_key: usize) -> bool {
        let Some(keys) = &mut self.unique_keys else { return false };
        keys[first_key..].sort_unstable();
        let is_repeated = keys[first_key..].windows(2).any(|pair| pair[0] == pair[1]);
        keys.truncate(first_key);
        is_repeated
    }

    /// Takes the next value as text, if it is a large array or object, and parsing it would drop no repeated key.
    fn unparsed(&mut self) -> Option<Value> {
        let rest = &self.text[self.at..];
        if rest.len() < MIN_DEFERRED_SIZE || !rest.starts_with(['[', '{']) {
            return None;
        }
        let mut skimmer = Parser::<false> { unique_keys: Some(Vec::new()), ..Parser::new(rest, self.max_depth) };
        skimmer.value(0).ok()?;
        if skimmer.at < MIN_DEFERRED_SIZE {
            return None;
        }
        let value = Value::from_own_text(&rest[..skimmer.at], skimmer.deepest).ok()?;
        self.at += skimmer.at;
        Some(value)
    }

    /// Reads what follows an item or member, and says whether it was `close`.
    fn ends_with(&mut self, close: u8, expected: Expected) -> Result<bool> {
        if self.take_token(b',') {
            Ok(false)
        } else if self.take_token(close) {
            Ok(true)
        } else {
            Err(self.expected(expected))
        }
    }

    fn literal(&mut self) -> Result<Value> {
        let literals = [("true", Value::Bool(true)), ("false", Value::Bool(false)), ("null", Value::Null)];
        let found = literals.into_iter().find(|(word, _)| self.text[self.at..].starts_with(word));
        let (word, value) = found.ok_or_else(|| self.expected(Expected::Value))?;
        self.at += word.len();
        Ok(value)
    }

    fn number(&mut self) -> Result<Value> {
        let start = self.at;
        self.take(b'-');
        if !self.take(b'0') {
            self.digits()?;
        }
        if self.take(b'.') {
            self.digits()?;
        }
        if self.take(b'e') || self.take(b'E') {
            _ = self.take(b'+') || self.take(b'-');
            self.digits()?;
        }
        if !BUILDS {
            return Ok(Value::Null);
        }
        Number::spelled(&self.text[start..self.at])
            .map(Value::Number)
            .ok_or_else(|| self.expected(Expected::Other("a number")))
    }

    fn digits(&mut self) -> Result<()> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { Err(self.expected(Expected::Other("a digit"))) } else { Ok(()) }
    }

    #[inline(always)]
    fn string(&mut self) -> Result<Str> {
        let start = self.at + 1;
        let end = start + plain_length(&self.text.as_bytes()[start..]);
        if self.text.as_bytes().get(end) != Some(&b'"') {
            return self.escaped_string();
        }
        self.at = end + 1;
        Ok(if BUILDS { self.text[start..end].into() } else { Str::default() })
    }

    fn escaped_string(&mut self) -> Result<Str> {
        self.at += 1;
        let mut unescaped = String::new();
        loop {
            let length = plain_length(self.rest());
            let plain = &self.text[self.at..self.at + length];
            self.at += length;
            if self.take(b'"') {
                return Ok(if BUILDS { (unescaped + plain).into() } else { Str::default() });
            }
            if !self.take(b'\\') {
                return Err(self.expected(Expected::Other("a closing '\"'")));
            }
            let escaped = self.escape()?;
            if BUILDS {
                unescaped.push_str(plain);
                unescaped.push(escaped);
            }
        }
    }

    fn escape(&mut self) -> Result<char> {
        let character = match self.rest().first() {
            Some(b'/' | b'u') if !BUILDS => return Err(self.expected(Expected::Other("compact text"))),
            Some(plain @ (b'"' | b'\\' | b'/')) => char::from(*plain),
            Some(b'b') => '\x08',
            Some(b'f') => '\x0c',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(b'u') => return self.unicode_escape(),
            _ => return Err(self.expected(Expected::Other("an escape such as \\n or \\u00e9"))),
        };
        self.at += 1;
        Ok(character)
    }

    fn unicode_escape(&mut self) -> Result<char> {
        let unit =
            code_unit(self.rest()).ok_or_else(|| self.expected(Expected::Other("'u' and four hexadecimal digits")))?;
        self.at += 5;
        let next = self.rest().strip_prefix(b"\\").and_then(code_unit);
        let decoded = char::decode_utf16([unit].into_iter().chain(next)).next().and_then(|decoded| decoded.ok());
        let character = decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
        self.at += 6 * (character.len_utf16() - 1);
        Ok(character)
    }

    fn rest(&self) -> &[u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.text.as_bytes().get(self.at) == Some(&byte);
        self.at += usize::from(found);
        found
    }

    fn peek_token(&mut self) -> Option<u8> {
        while BUILDS && let Some(b' ' | b'\t' | b'\n' | b'\r') = self.rest().first() {
            self.at += 1;
        }
        self.text.as_bytes().get(self.at).copied()
    }

    fn take_token(&mut self, byte: u8) -> bool {
        self.peek_token();
        self.take(byte)
    }

    #[cold]
    fn expected(&self, expected: Expected) -> Box<ParseError> {
        let description = expected.description();
        let problem = match self.text[self.at..].chars().next() {
            Some(found) => format!("expected {description} but found {found:?}"),
            None => format!("expected {description} but the text ended"),
        };
        self.error(problem, expected)
    }

    #[cold]
    fn error(&self, problem: String, expected: Expected) -> Box<ParseError> {
        let before = &self.text[..self.at];
        let column = before.chars().rev().take_while(|character| *character != '\n').count() + 1;
        Box::new(ParseError {
            problem,
            offset: self.at,
            line: before.matches('\n').count() + 1,
            column,
            is_too_deep: false,
            expected,
        })
    }
}

/// How many bytes come before the first quote, backslash or control character.
#[inline]
fn plain_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    // The high bit of each byte of `word` that is below `bound`. A borrow can also flag later bytes, but no earlier one.
    let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word & (ONES << 7);
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().map(|word| u64::from_le_bytes(*word)).enumerate() {
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let flags = equal(b'"') | equal(b'\\') | below(word, b' ');
        if flags != 0 {
            return 8 * index + flags.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + rest.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..b' ')).count()
}

/// The code unit of `uXXXX` at the start of `bytes`.
fn code_unit(bytes: &[u8]) -> Option<u16> {
    let digits = bytes.strip_prefix(b"u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, digit| Some(unit << 4 | char::from(*digit).to_digit(16)? as u16))
}
