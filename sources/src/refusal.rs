//! Knowing beforehand which documents a view will refuse, so that they hold up no others.

use xsieve_broker::{Poll, Result};
use xsieve_filter::{Document, Node, XPath};

pub(crate) struct Refusal {
    rule: XPath,
    now_seconds: f64,
}

impl Refusal {
    pub fn of(poll: &Poll) -> Result<Self> {
        Ok(Self {
            rule: poll.view.compile_refuse()?,
            now_seconds: poll.now().seconds(),
        })
    }

    pub fn applies_to(&self, doc: &mut Document) -> bool {
        doc.set_time(self.now_seconds);
        self.rule.on(doc).boolean(Node::ROOT) != Ok(false)
    }
}
