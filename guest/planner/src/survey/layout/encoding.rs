//! Turns the start of a file into text: by its byte-order mark, else by the request, else as UTF-8.

use snowplan_model::protocol::{Refusal, text};

use super::flaws;
use crate::base::advice;
use crate::sources::Head;
use crate::spec::options::{Options, UTF8};

const WESTERN: &str = "WINDOWS1252";

/// Gives the encoding, under Snowflake's name, and the text.
pub(crate) fn decode(path: &str, head: &Head, given: &Options) -> Result<(String, String), Refusal> {
    flaws::check_is_text(path, &head.text)?;
    let name = given.text("ENCODING").unwrap_or(UTF8);
    if head.is_decoded {
        return Ok((name.into(), head.text.trim_start_matches('\u{feff}').into()));
    }
    let asked = text::encoding(name).ok_or_else(|| {
        Refusal::request(format!("{name:?} is not a known encoding"), "use a name such as UTF8, UTF16LE or WINDOWS1252")
            .at(&["source", "encoding"])
    })?;
    let bytes = encoding_rs::mem::encode_latin1_lossy(&head.text);
    let (text, used, _) = asked.decode(&bytes);
    let name = if used == asked { name } else { used.name() }.to_uppercase().replace(['-', '_'], "");
    // The end of a head may cut a character.
    if let Err(error) = str::from_utf8(&bytes)
        && name == UTF8
        && error.error_len().is_some()
    {
        let line = 1 + String::from_utf8_lossy(&bytes[..error.valid_up_to()])
            .replace("\r\n", "\n")
            .matches(['\r', '\n'])
            .count();
        return Err(invalid(&format!("{path}, line {line}"), UTF8));
    }
    Ok((name, text.trim_start_matches('\u{feff}').into()))
}

pub(crate) fn invalid(place: &str, encoding: &str) -> Refusal {
    let message = format!("{place}: the text is not valid {encoding}");
    if encoding != UTF8 {
        return Refusal::data(message, "save the whole file in one encoding, or set source.encoding to the right one");
    }
    let western = advice::set(&["source"], "encoding", WESTERN);
    let advice =
        format!("if Excel wrote it on a Western Windows, {western}; or name its encoding there, or save it as UTF-8");
    let reason = "the text is not UTF-8, and this is what Excel writes on a Western Windows";
    Refusal::data(message, advice).suggesting(advice::choice("encoding", [WESTERN], reason))
}
