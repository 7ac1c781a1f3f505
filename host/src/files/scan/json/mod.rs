//! Splits JSON into records and their members: lines of objects, arrays of them, or objects one after another.

mod envelope;

use std::ops::Range;

use snowplan_model::protocol::text::{Flaw, MAX_NESTING, Segment};

use super::text_buffer::{Halt, ReadFailure, TextBuffer, ends_line};

pub(crate) struct JsonRecord<'a> {
    pub(crate) line: u64,
    pub(crate) bytes: &'a [u8],
    /// Empty unless it is an object.
    pub(crate) members: &'a [JsonMember],
}

pub(crate) struct JsonMember {
    /// With its quotes.
    pub(crate) key: Range<usize>,
    pub(crate) value: Range<usize>,
    /// The value is or holds a number that would not come back from a double as it is written.
    pub(crate) long_numbers: bool,
}

/// How the records lie in a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arrangement {
    /// One to a line, with nothing between them but one kind of line break.
    BareLines,
    /// One to a line with spaces or empty lines, or one array, or one record.
    Regular,
    Irregular,
}

/// Visits each record, until `visit` gives false. With a `path`, the records are in the array that it leads to in each value.
pub(crate) fn walk(
    buffer: &mut TextBuffer,
    path: &[Segment],
    mut visit: impl FnMut(&JsonRecord) -> Result<bool, ReadFailure>,
) -> Result<Arrangement, ReadFailure> {
    if path.is_empty() {
        return walk_values(buffer, visit);
    }
    walk_values(buffer, |value| envelope::walk(value, path, &mut visit))?;
    Ok(Arrangement::Irregular)
}

fn walk_values(
    buffer: &mut TextBuffer,
    mut visit: impl FnMut(&JsonRecord) -> Result<bool, ReadFailure>,
) -> Result<Arrangement, ReadFailure> {
    let (mut members, mut in_array, mut needs_comma) = (Vec::new(), false, false);
    let (mut documents, mut last_line, mut is_lines, mut stray_comma) = (0_u64, 0, true, false);
    let (mut previous, mut break_length, mut is_bare) = (None, None, true);
    loop {
        let mut next = None;
        let gap = buffer.take(|bytes, ended| {
            let mut parser = JsonParser::new(bytes, ended);
            next = parser.peek()?;
            Ok((parser.at, parser.breaks))
        })?;
        is_lines &= !gap.ends_with(b"\r");
        is_bare &=
            gap.is_empty() || (matches!(gap, b"\n" | b"\r\n") && *break_length.get_or_insert(gap.len()) == gap.len());
        let (line, after_comma) = (buffer.line, previous == Some(b','));
        previous = next;
        match (next, in_array) {
            (None, false) => break,
            (Some(b'['), false) => (in_array, needs_comma, is_lines, documents) = (true, false, false, documents + 1),
            (Some(b']'), true) => (in_array, needs_comma, stray_comma) = (false, true, stray_comma || after_comma),
            (Some(b','), _) if needs_comma => (needs_comma, stray_comma) = (false, stray_comma || !in_array),
            (None, true) => return Err(ReadFailure::Flaw(Flaw::NotJson, line)),
            (_, true) if needs_comma => return Err(ReadFailure::Flaw(Flaw::NotJson, line)),
            _ => {
                let bytes = buffer.take(|bytes, ended| {
                    members.clear();
                    let mut parser = JsonParser::new(bytes, ended);
                    parser.value(1, Some(&mut members))?;
                    Ok((parser.at, parser.breaks))
                })?;
                if !visit(&JsonRecord { line, bytes, members: &members })? {
                    break;
                }
                is_lines &= line == buffer.line && line > last_line;
                (needs_comma, last_line, documents) = (true, line, documents + u64::from(!in_array));
                continue;
            }
        }
        buffer.take(|_, _| Ok((1, 0)))?;
    }
    Ok(if stray_comma || (documents > 1 && !is_lines) {
        Arrangement::Irregular
    } else if is_lines && is_bare {
        Arrangement::BareLines
    } else {
        Arrangement::Regular
    })
}

struct JsonParser<'a> {
    bytes: &'a [u8],
    ended: bool,
    at: usize,
    breaks: u64,
    long_numbers: bool,
}

impl<'a> JsonParser<'a> {
    fn new(bytes: &'a [u8], ended: bool) -> Self {
        Self { bytes, ended, at: 0, breaks: 0, long_numbers: false }
    }

    fn flaw(&self) -> Halt {
        if self.at >= self.bytes.len() && !self.ended { Halt::More } else { Halt::Flaw(Flaw::NotJson, self.at) }
    }

    /// The next byte that is not a space; None at the end of the file.
    #[inline(always)]
    fn peek(&mut self) -> Result<Option<u8>, Halt> {
        match self.bytes.get(self.at) {
            Some(byte) if *byte > b' ' => Ok(Some(*byte)),
            _ => self.peek_past_spaces(),
        }
    }

    #[inline(never)]
    fn peek_past_spaces(&mut self) -> Result<Option<u8>, Halt> {
        while self.at < self.bytes.len() {
            match self.bytes[self.at] {
                b' ' | b'\t' => {}
                b'\n' | b'\r' => self.breaks += u64::from(ends_line(self.bytes, self.at)),
                byte => return Ok(Some(byte)),
            }
            self.at += 1;
        }
        if self.ended { Ok(None) } else { Err(Halt::More) }
    }

    #[inline(always)]
    fn skip(&mut self, wanted: u8) -> Result<bool, Halt> {
        let found = self.peek()? == Some(wanted);
        self.at += usize::from(found);
        Ok(found)
    }

    fn value(&mut self, depth: usize, mut members: Option<&mut Vec<JsonMember>>) -> Result<(), Halt> {
        let close = match self.peek()? {
            Some(b'"') => return self.string(),
            Some(b'{') => b'}',
            Some(b'[') => b']',
            _ => return self.scalar(),
        };
        if depth > MAX_NESTING {
            return Err(Halt::Flaw(Flaw::TooDeep, self.at));
        }
        self.at += 1;
        // A comma may come last, as DuckDB allows.
        while !self.skip(close)? {
            if close == b']' {
                self.value(depth + 1, None)?;
            } else {
                let key = self.key()?;
                let start = self.at;
                match self.bytes.get(start) {
                    Some(b'"') => self.string()?,
                    Some(b'0'..=b'9') => self.scalar()?,
                    _ => self.value(depth + 1, None)?,
                }
                if let Some(members) = &mut members {
                    members.push(JsonMember { key, value: start..self.at, long_numbers: self.long_numbers });
                    self.long_numbers = false;
                }
            }
            if !self.skip(b',')? && self.peek()? != Some(close) {
                return Err(self.flaw());
            }
        }
        Ok(())
    }

    /// Stops at the start of the key's value.
    #[inline(always)]
    fn key(&mut self) -> Result<Range<usize>, Halt> {
        let start = self.at;
        if self.peek()? != Some(b'"') {
            return Err(self.flaw());
        }
        // A byte at a time: keys repeat, so the processor foresees their ends and need not wait for them.
        let plain = self.bytes[self.at + 1..].iter().take_while(|byte| **byte > b'"' && **byte != b'\\');
        self.end_string(self.at + 1 + plain.count())?;
        let key = start..self.at;
        if !self.skip(b':')? {
            return Err(self.flaw());
        }
        self.peek()?;
        Ok(key)
    }

    #[inline(always)]
    fn string(&mut self) -> Result<(), Halt> {
        self.end_string(past_plain_text(self.bytes, self.at + 1))
    }

    /// The string is plain text up to `at`.
    #[inline(always)]
    fn end_string(&mut self, at: usize) -> Result<(), Halt> {
        self.at = at;
        if self.bytes.get(self.at) == Some(&b'"') {
            self.at += 1;
            return Ok(());
        }
        self.rest_of_string()
    }

    #[inline(never)]
    fn rest_of_string(&mut self) -> Result<(), Halt> {
        let (bytes, mut at) = (self.bytes, self.at);
        while at < bytes.len() && bytes[at] != b'"' && bytes[at] >= b' ' {
            at = past_plain_text(bytes, at + if bytes[at] == b'\\' { self.escape_length(at)? } else { 1 });
        }
        self.at = at.min(bytes.len());
        if bytes.get(at) != Some(&b'"') {
            return Err(self.flaw());
        }
        self.at += 1;
        Ok(())
    }

    /// The escape at `at` may be a pair of them.
    fn escape_length(&self, at: usize) -> Result<usize, Halt> {
        const PAIR: usize = 12;
        let rest = &self.bytes[at..];
        if let Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') = rest.get(1) {
            return Ok(2);
        }
        match (code_unit(rest), rest.get(6..).and_then(code_unit)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => Ok(PAIR),
            (Some(..0xD800 | 0xE000..), _) => Ok(6),
            _ if rest.len() < PAIR && !self.ended => Err(Halt::More),
            (Some(_), _) => Err(Halt::Flaw(Flaw::LoneSurrogate, at)),
            (None, _) => Err(Halt::Flaw(Flaw::NotJson, at)),
        }
    }

    /// Takes what DuckDB's parser takes, which would quote a bad value in its error.
    #[inline(always)]
    fn scalar(&mut self) -> Result<(), Halt> {
        let (bytes, start) = (self.bytes, self.at);
        let past = |from: usize, is_wanted: fn(&u8) -> bool| {
            from + bytes.get(from..).unwrap_or_default().iter().take_while(|byte| is_wanted(byte)).count()
        };
        let first = start + usize::from(bytes.get(start) == Some(&b'-'));
        let whole = past(first, u8::is_ascii_digit);
        let (mut at, mut is_sound) = (whole, whole == first + 1 || bytes.get(first) != Some(&b'0'));
        if whole == first {
            at = past(first, u8::is_ascii_alphabetic);
            let is_spelled = |known: &&[u8]| bytes[first..at].eq_ignore_ascii_case(known);
            is_sound = matches!(&bytes[start..at], b"true" | b"false" | b"null")
                || [&b"nan"[..], b"inf", b"infinity"].iter().any(is_spelled);
        } else {
            if bytes.get(at) == Some(&b'.') {
                at = past(at + 1, u8::is_ascii_digit);
                is_sound &= at > whole + 1;
            }
            let number = &bytes[first..at];
            if let Some(b'e' | b'E') = bytes.get(at) {
                let exponent = at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'-' | b'+')));
                at = past(exponent, u8::is_ascii_digit);
                is_sound &= at > exponent;
                self.long_numbers = true;
            } else if at > whole {
                let is_long = || number.starts_with(b"0.0000") || (number.len() > 15 && !is_shortest(number));
                self.long_numbers |= matches!(number, [.., b'0'..=b'9', b'0']) || is_long();
            } else {
                self.long_numbers |= first > start && number == b"0";
            }
        }
        match bytes.get(at) {
            None if !self.ended => return Err(Halt::More),
            Some(next) if next.is_ascii_alphanumeric() || b"+-.".contains(next) => return Err(self.flaw()),
            _ if !is_sound => return Err(self.flaw()),
            _ => self.at = at,
        }
        Ok(())
    }
}

/// Goes on, eight bytes at a time, up to a quote, a backslash, a control character or the last few bytes.
#[inline(always)]
fn past_plain_text(bytes: &[u8], mut at: usize) -> usize {
    let each = |byte: u8| u64::from_ne_bytes([byte; 8]);
    // A byte that is below the limit borrows, which sets its top bit. Only later bytes are disturbed by that.
    let below = |word: u64, limit: u8| word.wrapping_sub(each(limit)) & !word & each(0x80);
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*chunk);
        let stops = below(word ^ each(b'"'), 1) | below(word ^ each(b'\\'), 1) | below(word, b' ');
        if stops != 0 {
            return at + stops.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at
}

/// Whether this is just how a double prints, as it is in most files that programs write.
fn is_shortest(number: &[u8]) -> bool {
    let double = std::str::from_utf8(number).ok().and_then(|text| text.parse::<f64>().ok());
    let mut printed = [0; 32];
    double.is_some_and(|double| serde_json::to_writer(&mut printed[..], &double).is_ok())
        && printed.split(|byte| *byte == 0).next() == Some(number)
}

/// What the `\uXXXX` at the start stands for.
fn code_unit(bytes: &[u8]) -> Option<u32> {
    let mut unit = 0;
    for digit in bytes.strip_prefix(b"\\u")?.get(..4)? {
        unit = unit * 16 + char::from(*digit).to_digit(16)?;
    }
    Some(unit)
}
