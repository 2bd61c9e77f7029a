//! Writing XML in which any name and any text is safe.

use xsieve_filter::Document;

#[derive(Default)]
pub struct Markup {
    xml: String,
    /// The names of the open elements, one after another, and where each starts.
    names: String,
    starts: Vec<usize>,
    /// The last start tag can still take attributes.
    in_tag: bool,
    replaced: usize,
}

/// Whether it can name an element, without a prefix.
pub fn is_name(name: &str) -> bool {
    let fits = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.') || !c.is_ascii();
    name.starts_with(|c: char| !c.is_ascii_digit() && !matches!(c, '-' | '.'))
        && name.chars().all(fits)
        && (name.is_ascii() || Document::parse(format!("<{name}/>")).is_ok())
}

impl Markup {
    /// Opens an element whose name the program chose.
    pub fn open(&mut self, name: &str) -> &mut Self {
        self.end_tag();
        self.xml.extend(["<", name]);
        self.starts.push(self.names.len());
        self.names.push_str(name);
        self.in_tag = true;
        self
    }

    /// Opens an element whose name comes from the data. What is no XML name becomes `<field
    /// name="…">`.
    pub fn open_field(&mut self, name: &str) -> &mut Self {
        if is_name(name) {
            self.open(name)
        } else {
            self.open("field").attribute("name", name)
        }
    }

    /// Only straight after opening an element.
    pub fn attribute(&mut self, name: &str, value: &str) -> &mut Self {
        self.xml.extend([" ", name, "=\""]);
        self.escape(value, true);
        self.xml.push('"');
        self
    }

    pub fn optional(&mut self, name: &str, value: Option<&str>) -> &mut Self {
        value
            .into_iter()
            .fold(self, |xml, value| xml.attribute(name, value))
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        if !text.is_empty() {
            self.end_tag();
            self.escape(text, false);
        }
        self
    }

    pub fn close(&mut self) -> &mut Self {
        let start = self.starts.pop().unwrap_or_default();
        match std::mem::take(&mut self.in_tag) {
            true => self.xml.push_str("/>"),
            false => self.xml.extend(["</", &self.names[start..], ">"]),
        }
        self.names.truncate(start);
        self
    }

    /// A whole element whose name the program chose.
    pub fn leaf(&mut self, name: &str, text: &str) -> &mut Self {
        self.open(name).text(text).close()
    }

    /// What is well-formed already.
    pub fn verbatim(&mut self, xml: &str) -> &mut Self {
        self.end_tag();
        self.xml.push_str(xml);
        self
    }

    /// A whole element. With no value it is empty, and has `null="true"`.
    pub fn field(&mut self, name: &str, value: Option<&str>) -> &mut Self {
        self.open_field(name);
        match value {
            Some(text) => self.text(text),
            None => self.attribute("null", "true"),
        }
        .close()
    }

    /// The bytes so far.
    pub fn size(&self) -> usize {
        self.xml.len()
    }

    /// How many characters that XML forbids have become U+FFFD.
    pub fn replaced(&self) -> usize {
        self.replaced
    }

    /// Closes what is open.
    pub fn finish(mut self) -> String {
        while !self.starts.is_empty() {
            self.close();
        }
        self.xml
    }

    fn end_tag(&mut self) {
        if std::mem::take(&mut self.in_tag) {
            self.xml.push('>');
        }
    }

    fn escape(&mut self, text: &str, in_attribute: bool) {
        for c in text.chars() {
            match c {
                '<' => self.xml.push_str("&lt;"),
                '>' => self.xml.push_str("&gt;"),
                '&' => self.xml.push_str("&amp;"),
                '\r' => self.xml.push_str("&#13;"),
                '"' if in_attribute => self.xml.push_str("&quot;"),
                '\n' if in_attribute => self.xml.push_str("&#10;"),
                '\t' if in_attribute => self.xml.push_str("&#9;"),
                '\t' | '\n' | ' '..='\u{FFFD}' | '\u{10000}'.. => self.xml.push(c),
                _ => {
                    self.replaced += 1;
                    self.xml.push(char::REPLACEMENT_CHARACTER);
                }
            }
        }
    }
}

/// What a [`Markup`] wrote, with each element on a line of its own, for people.
pub fn indented(xml: &[u8]) -> Vec<u8> {
    let (mut out, mut depth) = (Vec::with_capacity(2 * xml.len()), 0_usize);
    // Text holds no angle bracket, and stands only in an element without children.
    let mut pieces = xml
        .split_inclusive(|&byte| byte == b'>')
        .map(<[u8]>::trim_ascii_start)
        .zip(xml.split_inclusive(|&byte| byte == b'>'))
        .peekable();
    while let Some((tag, _)) = pieces.next().filter(|own| !own.0.is_empty()) {
        let is_end = tag.starts_with(b"</");
        depth = depth.saturating_sub(is_end.into());
        out.extend(b"  ".repeat(depth).iter().chain(tag));
        if !is_end && !tag.ends_with(b"/>") {
            match pieces.next_if(|next| !next.1.starts_with(b"<")) {
                Some((_, text)) => out.extend(text),
                None => depth += 1,
            }
        }
        out.push(b'\n');
    }
    out
}
