//! A text file as UTF-8, a few records at a time, so that memory does not grow with the file.

use std::io::{self, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding};
use snowplan_model::protocol::text::{Flaw, MAX_RECORD_BYTES};

use super::text::CHUNK_BYTES;

/// Why a parser gave no record.
pub(crate) enum Halt {
    /// The text ends before the record does.
    More,
    /// With its offset in the text that the parser was given.
    Flaw(Flaw, usize),
}

/// Why a file was not read to its end.
#[derive(Debug)]
pub(crate) enum ReadFailure {
    Io(io::Error),
    /// Its copy could not be written.
    Copy(io::Error),
    Flaw(Flaw, u64),
}

pub(crate) struct TextBuffer<'a> {
    reader: Box<dyn Read + 'a>,
    decoder: Decoder,
    text: String,
    at: usize,
    state: BufferState,
    /// None until something is read.
    has_mark: Option<bool>,
    /// The line on which the unread text starts.
    pub(crate) line: u64,
}

#[derive(PartialEq)]
enum BufferState {
    Open,
    Ended,
    /// What follows the text is not in the encoding.
    Undecodable,
}

impl<'a> TextBuffer<'a> {
    pub(crate) fn new(reader: Box<dyn Read + 'a>, encoding: &'static Encoding) -> Self {
        Self {
            reader,
            decoder: encoding.new_decoder(),
            text: String::new(),
            at: 0,
            state: BufferState::Open,
            has_mark: None,
            line: 1,
        }
    }

    pub(crate) fn has_byte_order_mark(&self) -> bool {
        self.has_mark == Some(true)
    }

    /// Runs `parse` on the unread text, and whether the file ends there, until it has enough. It gives how many bytes
    /// and line breaks it took; those bytes are returned.
    pub(crate) fn take(
        &mut self,
        mut parse: impl FnMut(&[u8], bool) -> Result<(usize, u64), Halt>,
    ) -> Result<&[u8], ReadFailure> {
        loop {
            let rest = &self.text.as_bytes()[self.at..];
            let (flaw, offset) = match parse(rest, self.state == BufferState::Ended) {
                Ok((length, breaks)) if length <= MAX_RECORD_BYTES => {
                    self.at += length;
                    self.line += breaks;
                    return Ok(&self.text.as_bytes()[self.at - length..self.at]);
                }
                Ok(_) => (Flaw::TooLong, 0),
                Err(Halt::Flaw(flaw, offset)) => (flaw, offset),
                Err(Halt::More) if rest.len() > MAX_RECORD_BYTES => (Flaw::TooLong, 0),
                Err(Halt::More) if self.state == BufferState::Open => {
                    self.fill().map_err(ReadFailure::Io)?;
                    continue;
                }
                Err(Halt::More) => (Flaw::Encoding, rest.len()),
            };
            let breaks = (0..offset).filter(|at| ends_line(rest, *at)).count();
            return Err(ReadFailure::Flaw(flaw, self.line + breaks as u64));
        }
    }

    /// Doubles what is unread, so that a long record is not parsed over and over.
    fn fill(&mut self) -> io::Result<()> {
        self.text.drain(..std::mem::take(&mut self.at));
        let mut bytes = Vec::with_capacity(CHUNK_BYTES as usize);
        let is_last = self.reader.by_ref().take(CHUNK_BYTES.max(self.text.len() as u64)).read_to_end(&mut bytes)? == 0;
        self.has_mark.get_or_insert(Encoding::for_bom(&bytes).is_some());
        self.text.reserve(bytes.len() * 3 + 16);
        self.state = match self.decoder.decode_to_string_without_replacement(&bytes, &mut self.text, is_last).0 {
            DecoderResult::InputEmpty if is_last => BufferState::Ended,
            DecoderResult::InputEmpty => BufferState::Open,
            _ => BufferState::Undecodable,
        };
        Ok(())
    }
}

/// Whether the byte is the last of a line break.
pub(crate) fn ends_line(bytes: &[u8], at: usize) -> bool {
    match bytes.get(at) {
        Some(b'\n') => true,
        Some(b'\r') => bytes.get(at + 1) != Some(&b'\n'),
        _ => false,
    }
}
