use pulldown_cmark::{Event, Options, Parser, Tag};
use snowplan_model::Dialect;
use snowplan_model::plan::{Hazard, Note, Phase, Step};

use super::*;
use crate::util::one_line;

/// A plan with `text` wherever a file or a request can put any.
fn plan(text: &str) -> Plan {
    let own = || text.to_owned();
    let column = OutlineColumn {
        name: own(),
        source: own(),
        source_text: own(),
        data_type: own(),
        change: own(),
        tags: vec![own()],
    };
    let outline = Outline {
        differences: Default::default(),
        suggestions: Vec::new(),
        effect: own(),
        rows: vec![own(), format!("Before {text} after.")],
        source: own(),
        files: vec![own(), own()],
        more_files: 3,
        columns: vec![column; 10],
        checks: vec![OutlineCheck { text: format!("Check {text}"), condition: Some(own()) }],
    };
    Plan {
        format_version: 1,
        session_bound: true,
        dialect: Dialect::ALL[0],
        run_id: "0".into(),
        table: own(),
        mode: "replace".into(),
        summary: format!("Replace {text}"),
        outline: Some(outline),
        changes: Vec::new(),
        notes: vec![
            Note::assumption(text),
            Note::warning(snowplan_model::plan::WarningCode::TypeKept, text),
            Note::skipped(text),
        ],
        steps: vec![Step::new(Phase::Publish, "Remove", "DELETE FROM t".to_owned()).hazard(Hazard::ReplacesRows)],
    }
}

/// The elements that a reader finds, its ordinary text, and its code spans.
fn read(markdown: &str) -> (Vec<Tag<'_>>, String, Vec<String>) {
    let (mut elements, mut plain, mut spans) = (Vec::new(), String::new(), Vec::new());
    for event in Parser::new_ext(markdown, Options::all()) {
        match event {
            Event::Start(tag) => elements.push(tag),
            Event::End(_) => {}
            Event::Text(text) => plain.push_str(&text),
            Event::Code(text) => spans.push(text.to_string()),
            other => panic!("{other:?} in:\n{markdown}"),
        }
    }
    (elements, plain, spans)
}

#[test]
fn ten_columns_fit_a_screen_with_no_sql_of_the_planners() {
    let markdown = write(&plan("word"), &[]);
    assert!(markdown.lines().count() <= 45 && !markdown.contains("DELETE"), "{markdown}");
    for line in [
        "| `word` | word `word` | `word` | word | `word` |",
        "- `word`, `word` and 3 more",
        "- Check word: `word`",
        "- **replaces-rows**: every live row is removed, and the batch takes their place",
        "- skipped word",
    ] {
        assert!(markdown.lines().any(|found| found == line), "no {line} in:\n{markdown}");
    }
}

#[test]
fn any_text_stays_text() {
    let harmless = write(&plan("word"), &["word".into()]);
    for text in [
        "a|b",
        "a\\|b",
        "`a` ``b",
        "a`",
        " a ",
        "<img src=x> <!--",
        "a\n\n# b\r- c\u{2028}d",
        "@someone (@org/team) #12 :tada:",
        "www.example.invalid https://example.invalid a@example.invalid",
        "[a](b) ![c](d) [^1] [ ] {#id}",
        "*a* _b_ ~~c~~ $d$ &amp; \\",
        "\u{1b}[2J\u{202e}a",
        "1. a",
        "1) a",
        "- a",
        "---",
        "> a",
        ": a",
        "a #",
    ] {
        let markdown = write(&plan(text), &[text.into()]);
        let (elements, plain, spans) = read(&markdown);
        assert_eq!(elements, read(&harmless).0, "{markdown}");
        assert_eq!(markdown.lines().count(), harmless.lines().count(), "{markdown}");
        assert!(!plain.contains(['@', '#', '/', '<', '`', '|']) && !plain.contains("www"), "{markdown}");
        assert!(!markdown.contains(['\u{1b}', '\r', '\u{202e}']), "{markdown}");
        // Four cells of each column hold it whole.
        assert!(spans.iter().filter(|span| **span == one_line(text)).count() >= 40, "{markdown}");
    }
}
