//! Keeps secrets out of the log of deliveries, even if a receiver says them back.

use std::collections::HashSet;

use url::{Url, form_urlencoded};

use crate::Destination;

const HIDDEN: &str = "[secret]";
/// Any run of this many bytes of a secret is hidden, as a receiver may quote only a part of it.
const RUN_BYTES: usize = 10;
/// A secret that is shorter than this is hidden only where it is a word of its own.
const SHORT_BYTES: usize = 6;

#[derive(Default)]
pub(crate) struct Secrets {
    /// Each secret is here as it is, and as JSON, URLs and HTML would write it.
    spellings: HashSet<String>,
}

impl Secrets {
    pub fn of(to: &Destination) -> Self {
        let mut secrets = Self::default();
        for secret in to.token.iter().chain(to.headers.values()) {
            secrets.add(secret);
        }
        if let Ok(url) = Url::parse(&to.address) {
            secrets.add_url(&url);
        }
        secrets
    }

    fn add_url(&mut self, url: &Url) {
        let path = url.path().trim_matches('/');
        self.add(path);
        // ntfy's topic is the last segment, and its replies name that alone.
        self.add(path.rsplit('/').next().unwrap_or_default());
        self.add(url.password().unwrap_or_default());
        self.add(url.query().unwrap_or_default());
        for (_, value) in url.query_pairs() {
            self.add(&value);
        }
    }

    pub fn add(&mut self, secret: &str) {
        // Of `Bearer abc`, a receiver may quote only the second word.
        for part in secret.split_whitespace().chain([secret]) {
            let json = part.replace('\\', "\\\\").replace('"', "\\\"");
            self.spellings.extend([
                part.to_owned(),
                json.replace('/', "\\/"),
                json,
                form_urlencoded::byte_serialize(part.as_bytes()).collect(),
                html_escape::encode_quoted_attribute(part).into_owned(),
            ]);
        }
        self.spellings.remove("");
    }

    pub fn hide_in(&self, text: &str) -> String {
        let is_secret = self.secret_bytes(text);
        let mut shown = String::new();
        let mut was_secret = false;
        for (place, character) in text.char_indices() {
            if !is_secret[place] {
                shown.push(character);
            } else if !was_secret {
                shown.push_str(HIDDEN);
            }
            was_secret = is_secret[place];
        }
        shown
    }

    /// Says of each byte of the text whether it belongs to a secret.
    fn secret_bytes(&self, text: &str) -> Vec<bool> {
        let mut is_secret = vec![false; text.len()];
        let mut runs = HashSet::new();
        for spelling in &self.spellings {
            runs.extend(spelling.as_bytes().windows(RUN_BYTES));
            for (start, found) in text.match_indices(spelling.as_str()) {
                let end = start + found.len();
                let is_in_a_word = text[..start].ends_with(char::is_alphanumeric)
                    || text[end..].starts_with(char::is_alphanumeric);
                if found.len() >= SHORT_BYTES || !is_in_a_word {
                    is_secret[start..end].fill(true);
                }
            }
        }
        for (start, run) in text.as_bytes().windows(RUN_BYTES).enumerate() {
            if runs.contains(run) {
                is_secret[start..start + RUN_BYTES].fill(true);
            }
        }
        is_secret
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hidden(secret: &str, text: &str) -> String {
        let mut secrets = Secrets::default();
        secrets.add(secret);
        secrets.hide_in(text)
    }

    #[test]
    fn a_secret_is_hidden_in_part_and_however_it_is_written() {
        assert_eq!(
            hidden("0123456789abcdef", "bad 0123456789ab…"),
            "bad [secret]…"
        );
        assert_eq!(
            hidden("Key a/b+c=", "a%2Fb%2Bc%3D, a\\/b+c="),
            "[secret], [secret]"
        );
        assert_eq!(hidden("ééééééé", "«éééééé»"), "«[secret]»");
    }

    #[test]
    fn a_short_secret_does_not_spoil_other_words() {
        assert_eq!(
            hidden("hook", "no webhook at /hook"),
            "no webhook at /[secret]"
        );
        assert_eq!(hidden("", "fine"), "fine");
    }
}
