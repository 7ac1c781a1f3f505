//! Works out a text file's encoding, for local and staged files alike.

use std::collections::BTreeSet;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::text::words_beyond_ascii;

use super::alphabets::is_western;
use crate::base::advice;
use crate::sources::Head;

pub(crate) const WESTERN: &str = "WINDOWS1252";

/// On fewer different words the detector cannot tell Latin alphabets apart: to it `Hélène` is Czech.
const TELLING_WORDS: usize = 5;
/// On fewer it also takes a mix of Western languages for one other, so a word must bear it out.
const SURE_WORDS: usize = 200;
/// The detector is slow, and has made up its mind by then.
const MAX_WORDS: usize = 500;
/// What letters of other encodings turn into in Windows-1252, and Western words do not hold.
const ODD_SIGNS: &str = "‚ƒ†‡ˆ‰‹˜Ÿ£¤¥¦¨¬¯³¸¹¼¾";

/// Gives the encoding, under Snowflake's name, and the text without its byte-order mark.
pub(crate) fn decode(path: &str, head: &Head) -> Result<(String, String), Refusal> {
    if let Some(name) = &head.encoding {
        return Ok((bare_name(name), head.text.trim_start_matches('\u{feff}').into()));
    }
    let bytes = bytes_of(&head.text);
    let encoding = match (Encoding::for_bom(&bytes), &bytes[..]) {
        (Some((marked, _)), _) => marked,
        (None, [1..=0xFF, 0, ..]) => UTF_16LE,
        (None, [0, 1..=0xFF, ..]) => UTF_16BE,
        // No text at all, which the reader of the format says better.
        (None, _) if head.text.lines().next().is_some_and(|line| line.contains('\0')) => UTF_8,
        (None, _) => judge(&bytes_of(&head.sample)).map_err(|likely| refusal(path, likely))?,
    };
    Ok((bare_name(encoding.name()), encoding.decode(&bytes).0.trim_start_matches('\u{feff}').into()))
}

/// Only UTF-8 and Windows-1252 are ever assumed. The error is the detector's best guess.
fn judge(sample: &[u8]) -> Result<&'static Encoding, &'static Encoding> {
    let (mut valid, mut invalid, mut words) = (0_usize, 0, BTreeSet::new());
    for word in words_beyond_ascii(sample) {
        if str::from_utf8(word).is_ok() {
            valid += 1;
        } else {
            invalid += 1;
        }
        if words.len() < MAX_WORDS {
            words.insert(word);
        }
    }
    // Other encodings are now and then valid UTF-8 by chance. A real mix is taken for UTF-8, and so refused.
    if invalid <= valid.saturating_mul(10) {
        return Ok(UTF_8);
    }
    // Signs as in `£5` and `°C` only mislead the detector.
    let (mut telling, mut odd, mut foreign) = (Vec::new(), 0, 0);
    for &word in &words {
        let western = WINDOWS_1252.decode_without_bom_handling(word).0;
        if is_odd(word, &western) {
            odd += 1;
            telling.push(word);
        } else if word.len() > 2 && western.chars().all(char::is_alphabetic) {
            foreign += usize::from(!is_western(&western));
            telling.push(word);
        }
    }
    let text = telling.join(&b' ');
    let guess = detector(&text).guess(None, Utf8Detection::Deny);
    let differs = guess.decode_without_bom_handling(&text).0 != WINDOWS_1252.decode_without_bom_handling(&text).0;
    let is_borne_out = telling.len() >= SURE_WORDS || (telling.len() >= TELLING_WORDS && foreign * 12 >= telling.len());
    if odd * 2 <= words.len() && !(differs && (odd > 0 || is_borne_out)) {
        return Ok(WINDOWS_1252);
    }
    // Told that the text is from the West, the detector passes over other Latin alphabets, which fit almost any bytes.
    let not_latin = detector(&Vec::from_iter(words).join(&b' ')).guess(Some(b"fr"), Utf8Detection::Deny);
    Err(if not_latin == WINDOWS_1252 { guess } else { not_latin })
}

/// Whether a word is unlikely to be Western: it has three different bytes beyond ASCII in a row, or a stray sign.
fn is_odd(word: &[u8], western: &str) -> bool {
    for run in word.windows(3) {
        // 0xA0 is the space that French puts beside its quotes.
        if run.iter().all(|byte| *byte >= 0x80 && *byte != 0xA0) && run[0] != run[1] && run[1] != run[2] {
            return true;
        }
    }
    western.contains(char::is_control) || (word.len() > 3 && western.contains(|c| ODD_SIGNS.contains(c)))
}

fn detector(text: &[u8]) -> EncodingDetector {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let is_last = false;
    for part in [b" ", text, b" "] {
        detector.feed(part, is_last);
    }
    detector
}

fn refusal(path: &str, likely: &'static Encoding) -> Refusal {
    let name = bare_name(likely.name());
    let value = match name.as_str() {
        "GBK" => Some("GB18030"),
        "KOI8U" => Some("KOI8R"),
        // Snowflake cannot read these, but for Windows-1252, which is no guess at all.
        "WINDOWS1252" | "WINDOWS1257" | "WINDOWS1258" | "IBM866" | "ISO88594" | "ISO885913" => None,
        known => Some(known),
    };
    let set = |name: &str| advice::set(&["source"], "encoding", name);
    let advice = match value {
        Some(value) => format!("{}, which is the likeliest, or save the file as UTF-8", set(value)),
        None => "save the file as UTF-8, or set source.encoding to its name".into(),
    };
    Refusal::data(
        format!("{path} is not UTF-8, and does not look like Western text"),
        format!("{advice}; if it is Western after all, {}", set(WESTERN)),
    )
    .suggesting(advice::choice("encoding", value.into_iter().chain([WESTERN]), "the text is not UTF-8"))
}

fn bare_name(name: &str) -> String {
    name.to_uppercase().replace(['-', '_'], "")
}

/// The bytes of text that has one character for each.
fn bytes_of(text: &str) -> Vec<u8> {
    text.chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect()
}

#[cfg(test)]
mod tests {
    use encoding_rs::{BIG5, EUC_JP, EUC_KR, GBK, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1253, WINDOWS_1254};

    use super::*;

    #[test]
    fn a_little_western_text_is_windows_1252() {
        let values = "Zoë|Hélène|Tromsø|Forlì|naïve|AÇÃO|Þórður|£|£12.50|£m|£££|5 €|¥100|20°C|5 µg|10 m³|¡Hola!|it’s|\
                      «\u{a0}été\u{a0}»|Müller José Søren François Núñez Zürich";
        for value in values.split('|') {
            for rows in [1, 50] {
                let text = format!("1,{value}\n").repeat(rows);
                assert_eq!(judge(&WINDOWS_1252.encode(&text).0), Ok(WINDOWS_1252), "{value}");
            }
        }
    }

    #[test]
    fn any_few_names_from_the_west_are_windows_1252() {
        let names = "Søren Hélène Núñez João Åsa Müller François Niccolò Þórður Mäkelä Zoë Benoît Jørgen Gonçalves \
                     Ibáñez Bjørn Agnès Simões Weiß Forlì Sæther Iñaki Seán Loïc Jérôme Conceição Lluís Håkon";
        let names: Vec<&str> = names.split(' ').collect();
        for length in [5, 7, 12, names.len()] {
            for some in names.windows(length) {
                assert_eq!(judge(&WINDOWS_1252.encode(&some.join(",")).0), Ok(WINDOWS_1252), "{some:?}");
            }
        }
    }

    #[test]
    fn other_text_is_refused_with_its_encoding() {
        for (text, encoding) in [
            ("東京", SHIFT_JIS),
            ("ポイント|カタカナ", SHIFT_JIS),
            ("さくら", EUC_JP),
            ("Москва", WINDOWS_1251),
            ("Αθήνα", WINDOWS_1253),
            ("有限公司", GBK),
            ("陳大文", BIG5),
            ("대한민국", EUC_KR),
            ("Wrocław", WINDOWS_1250),
            ("Dvořák,Plzeň,Jiří,Bělá,Budějovice", WINDOWS_1250),
            ("Kovačić,Babić,Marić,Jurić,Novačić", WINDOWS_1250),
            ("İstanbul,Ağrı,Eskişehir,Yılmaz,Doğan", WINDOWS_1254),
        ] {
            assert_eq!(judge(&encoding.encode(text).0), Err(encoding), "{text}");
        }
    }

    #[test]
    fn a_mix_is_taken_for_utf8_unless_it_may_be_chance() {
        assert_eq!(judge(b"Jos\xc3\xa9,Jos\xe9"), Ok(UTF_8));
        let text = format!("JOSÉ’S,{}", "café,".repeat(11));
        assert_eq!(judge(&WINDOWS_1252.encode(&text).0), Ok(WINDOWS_1252));
    }
}
