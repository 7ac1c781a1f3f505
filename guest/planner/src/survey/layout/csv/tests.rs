use proptest::prelude::*;

use super::*;

fn reading(text: &str, expected: &[&str]) -> Option<CsvOpening> {
    let expected = expected.iter().map(|name| name.to_uppercase()).collect();
    let settings = CsvSettings {
        separator: None,
        usual_separator: None,
        skip_footer: 0,
        is_complete: true,
        line_break: None,
        quote: Some('"'),
        escape: None,
        trim: None,
        skip_lines: None,
        has_header: true,
        expected: &expected,
        earlier: Rc::default(),
    };
    read(text, &settings)
}

#[track_caller]
fn check(text: &str, expected: &[&str], header: &[&str], skip_lines: usize) {
    let reading = reading(text, expected).unwrap();
    assert_eq!((reading.first, reading.skip_lines), (header.iter().map(|s| s.to_string()).collect(), skip_lines));
}

#[test]
fn the_separator_is_the_one_that_splits_evenly() {
    check("id;price\n1;2,5\n2;3,5\n", &[], &["id", "price"], 1);
    check("id\tnote\r\n1\ta, b; c\r\n", &[], &["id", "note"], 1);
    check("\"a;b\",c\n1,2\n", &[], &["a;b", "c"], 1);
}

#[test]
fn a_separator_has_a_rival_only_if_that_splits_as_well() {
    let rival = |text, expected| reading(text, expected).unwrap().rival;
    assert_eq!(rival("name, first;price\nA;1,5\n", &[]).as_deref(), Some(";"));
    assert_eq!(rival("name, first;price\nA;1,5\n", &["price"]), None);
    assert_eq!(rival("id,\"a;b\"\n1,\"c;d\"\n", &[]), None);
}

#[test]
fn a_title_is_skipped() {
    check("Sales\nland,2019,2020\nfr,5,7\n", &[], &["land", "2019", "2020"], 2);
    check("Sales,,\nland,2019,2020\nfr,5,7\n", &[], &["land", "2019", "2020"], 2);
    check("Sales\n\n1,nut,5\n2,bolt,7\n", &[], &["1", "nut", "5"], 3);
    check("Orders\n\nid,name\n1,a\n", &[], &["id", "name"], 3);
    check("Orders,,\n,,\nid,name,city\n1,a,b\n", &[], &["id", "name", "city"], 3);
    check("Details,,Values,\nid,name,net,tax\n1,a,2,3\n", &[], &["id", "name", "net", "tax"], 2);
    check("Orders, first quarter\nid;name;city\n1;a;b\n", &["id"], &["id", "name", "city"], 2);
}

#[test]
fn a_header_is_not_mistaken_for_a_title() {
    check("amount\n\n1,5\n2,5\n", &[], &["amount"], 1);
    check("amount\n1,200,500\n2,100,000\n", &[], &["amount"], 1);
    check("id,name\nx,a,extra\ny,b,extra\n", &[], &["id", "name"], 1);
    check("name\nSmith; John\nDoe; Jane\n", &["name"], &["name"], 1);
    check(",a,b\nx,y,z\n1,y,z\n", &[], &["", "a", "b"], 1);
    check("id,\n1,a\n", &[], &["id", ""], 1);
}

#[test]
fn spaces_are_padding_only_if_every_record_has_them() {
    let is_padded = |text| reading(text, &[]).unwrap().padded;
    assert!(is_padded("id, a, b\n1,\"x\", y\n2, ,\n"));
    assert!(!["id,a\n1, x\n", "id, a\n1, x\n2,y\n", "id, a\n1,\" x\"\n"].into_iter().any(is_padded));
}

#[test]
fn a_quoted_line_break_in_the_header_counts_as_a_line() {
    let reading = reading("\"a\nb\",c\n1,2\n", &[]).unwrap();
    assert_eq!((reading.skip_records, reading.skip_lines), (1, 2));
}

#[test]
fn a_ragged_row_makes_no_title_of_the_header() {
    check("id,tags\nx,a|b|c\ny,d|e|f\nz,g,h|i|1\nw,j|k|2\n", &[], &["id", "tags"], 1);
    check("id,tags\n1,a,b|c|d\n2,e|f|g\n", &[], &["id", "tags"], 1);
    check("Orders, May\nid;name;price\n1;a;2,5\n2;b;3,5\n", &[], &["id", "name", "price"], 2);
}

#[test]
fn a_first_row_is_data_if_its_values_are_no_series_of_labels() {
    let judged = |first: &str, second: &str| reading(&format!("{first}\n{second}\n"), &["known"]).unwrap().first_row;
    for data in ["0,0,5", "1,2,3", "0,nut", "ann,30", "ann,30,5000", "ann,2025-03-04T10:00:00Z", "ann,a@b.org", "-1.5"]
    {
        assert_eq!(judged(data, data), FirstRow::Data, "{data}");
    }
    for labels in ["land,2019,2020", "2021,2020,2019", ",0,1", "0,1,2", "q,0.25,0.5,0.75", "a,1,2", "known,7,3"] {
        assert_eq!(judged(labels, labels), FirstRow::Doubtful, "{labels}");
    }
    assert_eq!(judged("land,2020-01-01,2020-01-02", "fr,1,2"), FirstRow::Doubtful);
    assert_eq!(judged("land,2020-01-01,2020-01-02", ""), FirstRow::Doubtful);
    assert_eq!(judged("id,q1,@type", "1,2,x"), FirstRow::Names);
}

proptest! {
    #[test]
    fn any_text_is_read_without_panic_and_within_its_lines(text in "[a1,;\t|\"\r\n é]{0,60}") {
        if let Some(reading) = reading(&text, &["a"]) {
            prop_assert!(reading.skip_records <= reading.skip_lines);
            prop_assert!(reading.skip_lines <= text.matches(['\r', '\n']).count() + 1);
        }
    }
}
