//! Reading a message that the sink was sent.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use quoted_printable::ParseMode;

#[derive(Clone, Debug)]
pub struct ReceivedEmail {
    /// These are the envelope's addresses, whatever the headers say.
    pub recipients: Vec<String>,
    content: String,
}

impl ReceivedEmail {
    pub(crate) fn new(recipients: Vec<String>, content: String) -> Self {
        Self {
            recipients,
            content,
        }
    }

    /// Returns a header's value on one line. Encoded words (RFC 2047) are left as they are.
    #[track_caller]
    pub fn header(&self, name: &str) -> String {
        let Some(value) = MimePart::read(&self.content).header(name) else {
            panic!("the email has no header {name}:\n{}", self.content);
        };
        value
    }

    /// Returns the plain text, decoded.
    pub fn text(&self) -> String {
        self.body_of_type("text/plain")
    }

    /// Returns the HTML alternative, decoded.
    pub fn html(&self) -> String {
        self.body_of_type("text/html")
    }

    /// Returns the first URL of the plain text that contains `part`.
    #[track_caller]
    pub fn link(&self, part: &str) -> String {
        let text = self.text();
        let mut words = text.split_whitespace();
        let Some(link) = words.find(|word| word.starts_with("http") && word.contains(part)) else {
            panic!("the email has no link with {part}:\n{text}");
        };
        link.to_owned()
    }

    fn body_of_type(&self, media_type: &str) -> String {
        for part in MimePart::read(&self.content).alternatives() {
            if part.content_type().starts_with(media_type) {
                return part.decoded_body();
            }
        }
        panic!("the email has no {media_type}:\n{}", self.content);
    }
}

/// A whole message, or one of its alternatives.
#[derive(Clone, Copy)]
struct MimePart<'a> {
    head: &'a str,
    body: &'a str,
}

impl<'a> MimePart<'a> {
    fn read(content: &'a str) -> Self {
        let (head, body) = content.split_once("\r\n\r\n").unwrap_or((content, ""));
        Self { head, body }
    }

    fn header(self, wanted: &str) -> Option<String> {
        let unfolded = self.head.replace("\r\n ", " ");
        let mut headers = unfolded.lines().filter_map(|line| line.split_once(':'));
        let (_, value) = headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
        Some(value.trim().to_owned())
    }

    fn content_type(self) -> String {
        self.header("Content-Type").unwrap_or_default()
    }

    /// A message that is not multipart is its own only alternative.
    fn alternatives(self) -> Vec<Self> {
        let content_type = self.content_type();
        let Some((_, boundary)) = content_type.split_once("boundary=") else {
            return vec![self];
        };
        let delimiter = format!("--{}", boundary.trim_matches('"'));
        self.body.split(&delimiter).map(Self::read).collect()
    }

    fn decoded_body(self) -> String {
        let bytes = match self.header("Content-Transfer-Encoding").as_deref() {
            Some("quoted-printable") => {
                quoted_printable::decode(self.body, ParseMode::Strict).unwrap()
            }
            Some("base64") => BASE64_STANDARD
                .decode(self.body.replace("\r\n", ""))
                .unwrap(),
            _ => self.body.into(),
        };
        String::from_utf8(bytes).unwrap()
    }
}
