//! Hiding a connection's secrets in what a server sends back.

use stepwell_aws::escape;
use stepwell_query::Value;

const HIDDEN: &str = "***";

/// A shorter secret turns up inside innocent words, so it is hidden only where it is a whole one.
const HIDDEN_ANYWHERE: usize = 8;

/// The secrets of one call, in each spelling that a server may repeat.
#[derive(Default)]
pub(super) struct Mask {
    // INVARIANT: none is empty, and the longest is first, so that hiding one never leaves the rest of another showing.
    spellings: Vec<String>,
}

impl Mask {
    pub(super) fn add(&mut self, secret: &str) {
        let (in_url, quoted) = (escape(secret).to_string(), Value::from(secret).to_text());
        for spelling in [secret, &in_url, &in_url.replace("%20", "+"), &quoted[1..quoted.len() - 1]] {
            if !spelling.is_empty() && !self.spellings.iter().any(|known| known == spelling) {
                let place = self.spellings.partition_point(|known| known.len() >= spelling.len());
                self.spellings.insert(place, spelling.to_owned());
            }
        }
    }

    pub(super) fn text(&self, text: &str) -> String {
        let text = self.spellings.iter().fold(text.to_owned(), |text, secret| hide(&text, secret));
        // JSON can spell any character as an escape, and common libraries do so for `/`, `+` and `=`.
        let json = text.contains('\\').then(|| Value::parse(&text).ok()).flatten();
        let masked = json.and_then(|json| Some(self.value(&json)).filter(|masked| *masked != json));
        masked.map_or(text, |masked| masked.to_string())
    }

    pub(super) fn value(&self, value: &Value) -> Value {
        match value {
            _ if self.spellings.is_empty() => value.clone(),
            Value::String(text) => self.text(text).into(),
            Value::Number(_) if self.spellings.iter().any(|secret| value.to_text() == **secret) => HIDDEN.into(),
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Object(members) => {
                Value::object(members.iter().map(|(key, member)| (self.text(key), self.value(member))))
            }
            _ => value.clone(),
        }
    }
}

fn hide(text: &str, secret: &str) -> String {
    let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
    for (start, _) in text.match_indices(secret) {
        let end = start + secret.len();
        let is_inside_word = (secret.starts_with(char::is_alphanumeric) && ends_in_word(&text[..start]))
            || (secret.ends_with(char::is_alphanumeric) && text[end..].starts_with(char::is_alphanumeric));
        if secret.len() >= HIDDEN_ANYWHERE || !is_inside_word {
            masked.extend([&text[copied..start], HIDDEN]);
            copied = end;
        }
    }
    masked + &text[copied..]
}

/// The last character of an escape, such as `%3D` or `\n`, is no part of a word.
fn ends_in_word(text: &str) -> bool {
    text.ends_with(char::is_alphanumeric) && !matches!(text.as_bytes(), [.., b'%', _, _] | [.., b'\\', _])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(secrets: &[&str]) -> Mask {
        let mut mask = Mask::default();
        secrets.iter().for_each(|secret| mask.add(secret));
        mask
    }

    #[test]
    fn a_short_secret_is_hidden_where_it_is_a_word() {
        let mask = mask(&["cat", "#1"]);
        assert_eq!(
            mask.text(r"cat, me:cat ?k=cat&x k%3Dcat a\ncat no#1"),
            r"***, me:*** ?k=***&x k%3D*** a\n*** no***"
        );
        assert_eq!(mask.text("concatenate cats bobcat #12"), "concatenate cats bobcat #12");
        assert_eq!(mask.text(r#"["\u003dcat"]"#), r#"["=***"]"#);
    }

    #[test]
    fn a_long_secret_is_hidden_anywhere_and_whole() {
        let mask = mask(&["12345678", "12345678 and more"]);
        assert_eq!(mask.text("x12345678y 12345678 and more 12345678+and+more"), "x***y *** ***");
    }

    #[test]
    fn a_secret_may_come_back_as_a_number() {
        let masked = mask(&["4321"]).value(&Value::parse("[4321, 43210]").unwrap());
        assert_eq!(masked.to_string(), r#"["***",43210]"#);
    }
}
