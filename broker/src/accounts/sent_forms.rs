//! The forms that people have just sent, so that no node of a cluster acts on one again.

use std::sync::Arc;

use xsieve_engine::{Result, Span};
use xsieve_store::tables::throttles;
use xsieve_store::tables::tokens::{self, TokenPurpose};

use crate::base::node::Node;

/// Only the forms of those who are signed in are noted, so that a stranger cannot fill the store.
/// A guest's form either is harmless to repeat or uses up its link.
pub struct SentForms {
    pub(crate) node: Arc<Node>,
}

impl SentForms {
    pub const REMEMBERED_FOR: Span = Span::minutes(10);

    /// Notes a form, and says whether this is its first arrival. `session` is a session's secret.
    pub async fn claim(&self, session: Option<&str>, fingerprint: &str) -> Result<bool> {
        if !self.is_signed_in(session).await? {
            return Ok(true);
        }
        let now = self.node.now();
        let until = now + Self::REMEMBERED_FOR;
        let first_use = throttles::count_use(&key_of(fingerprint), 1, now, until);
        self.node.store.try_guard(first_use).await
    }

    /// Forgets a form that changed nothing, so that it can be tried again.
    pub async fn release(&self, session: Option<&str>, fingerprint: &str) -> Result {
        if !self.is_signed_in(session).await? {
            return Ok(());
        }
        let forget = throttles::forget_all_uses(&key_of(fingerprint));
        self.node.store.write(forget).await
    }

    async fn is_signed_in(&self, session: Option<&str>) -> Result<bool> {
        let Some(secret) = session else {
            return Ok(false);
        };
        let now = self.node.now();
        let found = tokens::find(&self.node.store, TokenPurpose::Session, secret, now).await?;
        Ok(found.is_some())
    }
}

fn key_of(fingerprint: &str) -> String {
    format!("form {fingerprint}")
}
