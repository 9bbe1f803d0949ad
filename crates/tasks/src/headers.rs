//! Response headers as they appear in a Task's result.

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Response};
use stepwell_query::{Str, Value, write_json_string};

pub(crate) const REQUEST_ID: HeaderName = HeaderName::from_static("x-amzn-requestid");

/// How AWS spells the headers that come with most replies.
const SPELLINGS: [&str; 6] = [
    "Content-Type",
    "X-Amz-Executed-Version",
    "Connection",
    "x-amzn-Remapped-Content-Length",
    "x-amzn-RequestId",
    "Content-Length",
];

/// Room for the metadata of a usual reply.
const METADATA_SIZE: usize = 1024;

/// Which of a header's values a member holds.
#[derive(Clone, Copy)]
enum Values {
    All,
    Last,
}

/// The list of each header's values, by its name.
pub(crate) fn as_lists(headers: &HeaderMap) -> Value {
    let mut json = String::new();
    write_object(headers, Values::All, &mut json);
    to_value(&json)
}

/// The two members that an optimized integration adds to its result.
///
/// Most machines never look into the first, so it is made as text, which is also how it is stored.
pub(crate) fn sdk_metadata(response: &Response<Bytes>) -> [(&'static str, Value); 2] {
    let headers = response.headers();
    let mut json = String::with_capacity(METADATA_SIZE);
    json.push_str(r#"{"AllHttpHeaders":"#);
    write_object(headers, Values::All, &mut json);
    json.push_str(r#","HttpHeaders":"#);
    write_object(headers, Values::Last, &mut json);
    json.extend([r#","HttpStatusCode":"#, response.status().as_str(), "}"]);

    let request_id = headers.get(REQUEST_ID).map_or_else(|| "UNKNOWN".into(), text);
    [("SdkHttpMetadata", to_value(&json)), ("SdkResponseMetadata", Value::object([("RequestId", request_id)]))]
}

/// Appends a JSON object that has a member for each header.
fn write_object(headers: &HeaderMap, which: Values, json: &mut String) {
    json.push('{');
    for (position, name) in headers.keys().enumerate() {
        if position > 0 {
            json.push(',');
        }
        match SPELLINGS.iter().find(|spelling| spelling.eq_ignore_ascii_case(name.as_str())) {
            Some(spelling) => json.extend(["\"", spelling, "\""]),
            None => write_json_string(&title_case(name), json),
        }
        json.push(':');
        let mut values = headers.get_all(name).iter();
        match which {
            Values::All => {
                json.push('[');
                write_strings(values, json);
                json.push(']');
            }
            Values::Last => write_strings(values.next_back(), json),
        }
    }
    json.push('}');
}

/// Appends the values as JSON strings, with commas between them.
fn write_strings<'a>(values: impl IntoIterator<Item = &'a HeaderValue>, json: &mut String) {
    for (position, value) in values.into_iter().enumerate() {
        if position > 0 {
            json.push(',');
        }
        write_json_string(&String::from_utf8_lossy(value.as_bytes()), json);
    }
}

fn to_value(json: &str) -> Value {
    Value::parse_lazily(json).expect("the text was written as JSON")
}

pub(crate) fn text(value: &HeaderValue) -> Value {
    String::from_utf8_lossy(value.as_bytes()).as_ref().into()
}

/// The HTTP client keeps names in lower case, and this is how most servers spell them.
pub(crate) fn title_case(name: &HeaderName) -> Str {
    let mut previous = '-';
    let capitalize = |letter: char| match std::mem::replace(&mut previous, letter) {
        '-' => letter.to_ascii_uppercase(),
        _ => letter,
    };
    name.as_str().chars().map(capitalize).collect::<String>().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_and_repeated_headers_stay_text() {
        let response = Response::builder()
            .header("set-cookie", r#"a="1\"#)
            .header("set-cookie", &b"b=\t\xff"[..])
            .header("x-amzn-requestid", "r")
            .body(Bytes::new());
        let [(_, http), _] = sdk_metadata(&response.unwrap());
        let expected = r#"{
            "AllHttpHeaders": {"Set-Cookie": ["a=\"1\\", "b=\t\ufffd"], "x-amzn-RequestId": ["r"]},
            "HttpHeaders": {"Set-Cookie": "b=\t\ufffd", "x-amzn-RequestId": "r"},
            "HttpStatusCode": 200
        }"#;
        assert_eq!(http.to_text(), Value::parse(expected).unwrap().to_text());
    }
}
