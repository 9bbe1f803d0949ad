use std::path::Path;

use stepwell_project::{Problem, Source};

fn read(name: &str, bytes: &[u8]) -> Result<String, Problem> {
    Ok(Source::from_reader(Path::new(name), bytes)?.value()?.to_string())
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for (name, text) in [("a.json", "{\n\"é\": [\"雪\\n\"]\n}\n"), ("a.YML", "é:\n  - |\n    雪\n")] {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect::<Vec<_>>();
        for bytes in [text.into(), marked.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
            assert_eq!(read(name, &bytes).unwrap(), r#"{"é":["雪\n"]}"#);
        }
    }
}

#[test]
fn another_encoding_is_named_and_not_guessed() {
    for bytes in [&b"[\n\"caf\xe9\"]"[..], b"\n\0[\0]\0"] {
        let message = read("a.json", bytes).unwrap_err().to_string();
        assert_eq!(message, "cannot read a.json: line 2 is not UTF-8 text (save the file with the encoding UTF-8)");
    }
}

#[test]
fn an_endless_stream_is_refused() {
    let problem = Source::from_reader(Path::new("-"), std::io::repeat(b' ')).unwrap_err();
    assert!(problem.message.contains("larger than 64 MiB"));
}

#[test]
fn a_problem_has_its_line_and_column() {
    assert!(read("a.json", "{\n \"é\": nope}".as_bytes()).unwrap_err().to_string().starts_with("a.json:2:7: "));
    assert!(read("a.yaml", b"a: !Ref b").unwrap_err().message.contains("!Ref"));
}

#[test]
fn the_likely_cause_of_a_syntax_error_is_named() {
    for (name, text, named) in [
        ("a.json", "```json\n{}\n```", "Markdown"),
        ("a.json", "{“a”: 1}", "U+201C"),
        ("a.json", "[\u{a0}1]", "U+00A0"),
        ("a.yaml", "Output: {% $states.input %}", "in quotes"),
        ("a.asl", "StartAt: A\r\nStates:\r\n", ".yaml"),
    ] {
        assert!(read(name, text.as_bytes()).unwrap_err().help.unwrap().contains(named), "{text}");
    }
}
