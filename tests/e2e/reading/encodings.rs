//! Text that is not UTF-8: read exactly, or refused until its encoding is named.

use encoding_rs::{EUC_KR, GBK, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252, WINDOWS_1253};

use super::{assert_says, load, table};
use crate::support::loads;
use crate::support::site::{Site, on_every_site};

on_every_site!(
    a_byte_order_mark_outranks_the_option,
    a_json_array_after_a_byte_order_mark_is_its_records,
    other_text_is_refused_until_it_is_named
);

async fn a_byte_order_mark_outranks_the_option(site: Site) {
    let _session = site.session().await;
    let (mut contents, mut expected) = (Vec::new(), Vec::new());
    for (id, value) in ["Hélène", "5 €", "£12.50", "20°C"].into_iter().enumerate() {
        contents.push(WINDOWS_1252.encode(&format!("id,v\n{id},{value}\n")).0.into_owned());
        expected.push(format!("{id}|{value}"));
    }
    contents.push([b"id,v\n", &b"\n".repeat(20_000)[..], b"4,Troms\xf8\n"].concat());
    contents.push("\u{feff}id,v\n5,東京\n".encode_utf16().flat_map(u16::to_le_bytes).collect());
    contents.push("\u{feff}id,v\n6,東京\n".encode_utf16().flat_map(u16::to_be_bytes).collect());
    expected.extend(["4|Tromsø", "5|東京", "6|東京"].map(String::from));
    let names = ["a.csv", "b.csv", "c.csv", "d.csv", "e.csv", "f.csv", "g.csv"];
    let files: Vec<(&str, &[u8])> = names.into_iter().zip(contents.iter().map(Vec::as_slice)).collect();
    load(&site, "t", "source.encoding = 'WINDOWS1252'", &files).await.unwrap();
    assert_eq!(table(&site, "t").await.lines(&["id", "v"]), expected);
}

async fn other_text_is_refused_until_it_is_named(site: Site) {
    let _session = site.session().await;
    for (value, encoding, name, gap) in [
        ("東京", SHIFT_JIS, "SHIFTJIS", 0),
        ("Москва", WINDOWS_1251, "WINDOWS1251", 20_000),
        ("Wrocław", WINDOWS_1250, "WINDOWS1250", 0),
        ("Αθήνα", WINDOWS_1253, "WINDOWS1253", 0),
        ("有限公司", GBK, "GB18030", 0),
        ("대한민국", EUC_KR, "EUCKR", 0),
    ] {
        let content = encoding.encode(&format!("id,v\n{}1,{value}\n", "\n".repeat(gap))).0.into_owned();
        let (files, option) = ([("a.csv", &content[..])], format!("source.encoding = \"{name}\""));
        assert_says(&load(&site, name, "", &files).await.unwrap_err(), &["a.csv", "encoding"]);
        load(&site, name, &option, &files).await.unwrap();
        assert_eq!(table(&site, name).await.lines(&["v"]), [value]);
    }
}

async fn a_json_array_after_a_byte_order_mark_is_its_records(site: Site) {
    site.put("a.json", "\u{feff}[{\"id\":1,\"a\":{\"b\":3}}]");
    for settings in ["columns.b.select = '$1:a:b'", ""] {
        loads::load(&site, &format!("mode = 'replace'\nrequire_columns = false\n{settings}"), "a.json").await;
        assert_eq!(loads::lines(&site, &["id", "a"]).await, [r#"1|{"b":3}"#]);
    }
}
