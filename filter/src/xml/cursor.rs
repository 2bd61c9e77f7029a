//! A position in text, for the parts of the grammar that quick-xml does not check.

use super::chars::{excerpt, is_name_char, is_space, name_len};
use super::error::{Fault, Parsed};

pub(super) struct Cursor<'a> {
    pub text: &'a str,
    pub at: usize,
}

/// A processing instruction: `<?target data?>`.
pub(super) struct Instruction<'a> {
    pub target: &'a str,
    pub data: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    pub fn starting_at(text: &'a str, at: usize) -> Self {
        Self { text, at }
    }

    #[inline]
    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// Skips white space, and says whether there was any.
    #[inline]
    pub fn space(&mut self) -> bool {
        let start = self.at;
        while self.peek().is_some_and(is_space) {
            self.at += 1;
        }
        self.at > start
    }

    pub fn require_space(&mut self) -> Parsed {
        if self.space() {
            Ok(())
        } else {
            Err(self.unexpected("white space"))
        }
    }

    /// Skips `word` if it comes next, and says whether it did.
    #[inline]
    pub fn eat(&mut self, word: &str) -> bool {
        let found = self.text.as_bytes()[self.at..].starts_with(word.as_bytes());
        if found {
            self.at += word.len();
        }
        found
    }

    /// Skips the first of `words` that comes next, and returns it.
    pub fn eat_one_of<'w>(&mut self, words: &[&'w str]) -> Option<&'w str> {
        words.iter().copied().find(|word| self.eat(word))
    }

    pub fn expect(&mut self, word: &str) -> Parsed {
        if self.eat(word) {
            Ok(())
        } else {
            Err(self.unexpected(&format!("`{word}`")))
        }
    }

    /// A name, which may hold colons.
    pub fn name(&mut self) -> Parsed<&'a str> {
        if name_len(self.text, self.at) == 0 && self.peek() != Some(b':') {
            return Err(self.unexpected("a name"));
        }
        self.token()
    }

    /// Reads a run of name characters, which unlike a name may start with a digit.
    pub fn token(&mut self) -> Parsed<&'a str> {
        let rest = self.rest();
        let len = rest
            .find(|c| !is_name_char(c) && c != ':')
            .unwrap_or(rest.len());
        if len == 0 {
            return Err(self.unexpected("a name"));
        }
        self.at += len;
        Ok(&rest[..len])
    }

    pub fn quoted(&mut self) -> Parsed<&'a str> {
        match self.eat_one_of(&["\"", "'"]) {
            Some(quote) => self.until(quote, "a quoted value"),
            None => Err(self.unexpected("a value in quotes")),
        }
    }

    /// The text up to `end`, which is consumed too.
    pub fn until(&mut self, end: &str, inside: &str) -> Parsed<&'a str> {
        let rest = self.rest();
        let Some(len) = rest.find(end) else {
            let cause = format!("the input ends in {inside}");
            return Err(Fault::truncated(self.text.len(), cause));
        };
        self.at += len + end.len();
        Ok(&rest[..len])
    }

    /// The rest of a comment, after `<!--`.
    pub fn comment(&mut self) -> Parsed<&'a str> {
        let comment = self.until("--", "a comment")?;
        if self.peek().is_some_and(|next| next != b'>') {
            let cause = "`--` is not allowed inside a comment";
            return Err(Fault::new(self.at - "--".len(), cause));
        }
        self.expect(">")?;
        Ok(comment)
    }

    /// The rest of a processing instruction, after `<?`.
    pub fn instruction(&mut self) -> Parsed<Instruction<'a>> {
        let start = self.at - "<?".len();
        let target = self.name()?;
        let data = if self.eat("?>") {
            ""
        } else {
            self.require_space()?;
            self.until("?>", "a processing instruction")?
        };

        if target.eq_ignore_ascii_case("xml") {
            let cause = "an XML declaration is written `<?xml …?>` and must start its document";
            return Err(Fault::new(start, cause));
        }
        if target.contains(':') {
            let cause = "a processing instruction's target cannot hold a colon";
            return Err(Fault::new(start, cause));
        }
        Ok(Instruction { target, data })
    }

    #[cold]
    pub fn unexpected(&self, wanted: &str) -> Fault {
        let rest = self.rest();
        if rest.is_empty() {
            return Fault::truncated(self.at, format!("expected {wanted}, but nothing follows"));
        }
        let cause = format!("expected {wanted}, found {}", excerpt(rest));
        // With no `>` left, the input may have been cut in the middle of a keyword.
        if rest.contains('>') {
            Fault::new(self.at, cause)
        } else {
            Fault::truncated(self.at, cause)
        }
    }
}
