//! Where a [`Markup`](crate::Markup) puts its nodes when nobody needs their text.

use xsieve_filter::{Document, DocumentBuilder, Reader, XmlError};

pub(crate) struct Trees {
    builder: DocumentBuilder,
    depth: usize,
    /// This is about the size that they would have as text.
    pub bytes: usize,
    finished: Result<Vec<Document>, XmlError>,
}

impl Trees {
    pub fn new(limits: Reader) -> Self {
        Self {
            builder: DocumentBuilder::new(limits),
            depth: 0,
            bytes: 0,
            finished: Ok(Vec::new()),
        }
    }

    pub fn open(&mut self, name: &str) {
        self.builder.open(name);
        self.depth += 1;
        self.bytes += name.len();
    }

    pub fn attribute(&mut self, name: &str, value: &str) {
        self.builder.attribute(name, value);
        self.bytes += name.len() + value.len();
    }

    /// Text between documents only lays them out, so it is dropped.
    pub fn text(&mut self, text: &str) {
        if self.depth > 0 {
            self.builder.text(text);
            self.bytes += text.len();
        }
    }

    pub fn close(&mut self) {
        self.builder.close();
        self.depth = self.depth.saturating_sub(1);
        if self.depth == 0
            && let Ok(documents) = &mut self.finished
        {
            match self.builder.finish() {
                Ok(document) => documents.push(document),
                Err(error) => self.finished = Err(error),
            }
        }
    }

    /// Why the last document was refused, if it was.
    pub fn refusal(&self) -> Option<&str> {
        self.finished.as_ref().err().map(XmlError::cause)
    }

    /// Closes what is open.
    pub fn finish(mut self) -> Result<Vec<Document>, XmlError> {
        while self.depth > 0 {
            self.close();
        }
        self.finished
    }
}
