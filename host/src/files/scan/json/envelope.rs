//! Finds the records in an array inside a JSON value.

use snowplan_model::protocol::text::{Flaw, Segment};

use super::{JsonMember, JsonParser, JsonRecord};
use crate::files::scan::text_buffer::{Halt, ReadFailure};

/// Visits each item of the array at `path`, until `visit` gives false. Says whether it never did.
pub(crate) fn walk(
    envelope: &JsonRecord,
    path: &[Segment],
    visit: &mut impl FnMut(&JsonRecord) -> Result<bool, ReadFailure>,
) -> Result<bool, ReadFailure> {
    let failure = |halt| match halt {
        Halt::Flaw(flaw, _) => ReadFailure::Flaw(flaw, envelope.line),
        Halt::More => ReadFailure::Flaw(Flaw::NotJson, envelope.line),
    };
    let mut parser = JsonParser::new(envelope.bytes, true);
    for segment in path {
        parser.enter(segment).map_err(failure)?;
    }
    parser.open(b'[').map_err(failure)?;
    let mut members: Vec<JsonMember> = Vec::new();
    while !parser.skip(b']').map_err(failure)? {
        members.clear();
        let rest = &envelope.bytes[parser.at..];
        let mut item = JsonParser::new(rest, true);
        item.value(1, Some(&mut members)).map_err(failure)?;
        if !visit(&JsonRecord { line: envelope.line + parser.breaks, bytes: &rest[..item.at], members: &members })? {
            return Ok(false);
        }
        parser.at += item.at;
        parser.breaks += item.breaks;
        parser.skip(b',').map_err(failure)?;
    }
    Ok(true)
}

/// The text is known to be valid JSON.
impl JsonParser<'_> {
    fn open(&mut self, bracket: u8) -> Result<(), Halt> {
        if self.skip(bracket)? { Ok(()) } else { Err(Halt::Flaw(Flaw::NoRecords, self.at)) }
    }

    /// Moves from the start of a value to the start of its member or item.
    fn enter(&mut self, segment: &Segment) -> Result<(), Halt> {
        let (open, close) = if let Segment::Key(_) = segment { (b'{', b'}') } else { (b'[', b']') };
        self.open(open)?;
        let (mut found, mut index) = (None, 0);
        while !self.skip(close)? {
            let is_wanted = match segment {
                Segment::Index(wanted) => u64::from(*wanted) == index,
                Segment::Key(wanted) => {
                    let key = self.key()?;
                    serde_json::from_slice::<String>(&self.bytes[key]).is_ok_and(|key| key == *wanted)
                }
            };
            if is_wanted && found.replace((self.at, self.breaks)).is_some() {
                return Err(Halt::Flaw(Flaw::RepeatedKey, self.at));
            }
            self.value(1, None)?;
            self.skip(b',')?;
            index += 1;
        }
        (self.at, self.breaks) = found.ok_or(Halt::Flaw(Flaw::NoRecords, self.at))?;
        Ok(())
    }
}
