//! What people write back in a chat: `ack CODE`, and optionally why.

use std::sync::Arc;

use async_trait::async_trait;
use xsieve_engine::catalog::{Catalog, Channel};
use xsieve_engine::{AlertId, AlertState, Result};
use xsieve_notifiers::Replies;
use xsieve_store::tables::alerts;

use super::{AckRequest, Acknowledgements};
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::queries::{AlertFilter, Alerts};

const USAGE: &str = "To acknowledge an alert, write: ack CODE, and why if you like.";

pub(crate) struct Chat {
    pub node: Arc<Node>,
    pub catalog: Arc<CatalogCache>,
    pub alerts: Arc<Alerts>,
    pub acknowledgements: Arc<Acknowledgements>,
}

#[async_trait]
impl Replies for Chat {
    async fn heard(
        &self,
        kind: &str,
        address: &str,
        speaker: Option<&str>,
        text: &str,
    ) -> Option<String> {
        let mut words = text.split_whitespace();
        // Anything else gets no answer, so that two programs cannot keep each other talking.
        if !words.next()?.eq_ignore_ascii_case("ack") {
            return None;
        }
        let code = words.next().unwrap_or_default();
        let said_by = speaker.map(|nickname| format!("({nickname}, in {address})"));
        let comment_words: Vec<&str> = words.chain(said_by.as_deref()).collect();
        let comment = (!comment_words.is_empty()).then(|| comment_words.join(" "));

        match self.answer(kind, address, code, comment).await {
            Ok(answer) => answer,
            Err(error) => {
                tracing::error!("cannot acknowledge from a chat: {error}");
                Some("That did not work; please try again.".into())
            }
        }
    }
}

impl Chat {
    /// An address can acknowledge only what it is told of, on behalf of whoever has it as a channel.
    async fn answer(
        &self,
        kind: &str,
        address: &str,
        code: &str,
        comment: Option<String>,
    ) -> Result<Option<String>> {
        let catalog = self.catalog.current().await?;
        let mut channels: Vec<&Arc<Channel>> = catalog.channels.values().collect();
        channels.retain(|channel| {
            let is_this_address = channel.spec.kind == kind && channel.spec.address == address;
            is_this_address && channel.verified && catalog.acting_user(channel.owner).is_some()
        });
        if channels.is_empty() {
            return Ok(None);
        }
        let Some(number) = AlertId::read_code(code) else {
            return Ok(Some(USAGE.into()));
        };

        let answer = match &self.heard_with_code(&catalog, &channels, number).await?[..] {
            [] => format!("No open alert has the code {code}."),
            [(caller, id)] => self.acknowledge(caller, *id, comment).await?,
            _ => {
                let public_url = &self.node.settings.public_url;
                format!("Several alerts have the code {code}; please acknowledge at {public_url}/")
            }
        };
        Ok(Some(answer))
    }

    /// Gives each open alert once, with the user of a channel that has heard of it.
    async fn heard_with_code(
        &self,
        catalog: &Catalog,
        channels: &[&Arc<Channel>],
        code: i64,
    ) -> Result<Vec<(Caller, AlertId)>> {
        let open = AlertFilter {
            state: Some(AlertState::Open),
            ..AlertFilter::default()
        };
        let mut found: Vec<(Caller, AlertId)> = Vec::new();
        for channel in channels {
            let caller = Caller::of_owner(catalog, channel.owner)?;
            let selection = open.selection(catalog, &caller, self.node.now())?;
            let store = self.node.store_up_to_date().await?;
            for stored in alerts::with_code(store, &selection, code).await? {
                let alert = stored.alert;
                let was_heard = alert
                    .heard
                    .is_some_and(|heard| heard.channels.contains(&channel.id));
                if was_heard && found.iter().all(|(_, id)| *id != alert.id) {
                    found.push((caller.clone(), alert.id));
                }
            }
        }
        Ok(found)
    }

    async fn acknowledge(
        &self,
        caller: &Caller,
        id: AlertId,
        comment: Option<String>,
    ) -> Result<String> {
        let request = AckRequest {
            comment,
            expire_after: None,
        };
        let changed = self
            .acknowledgements
            .add_to_these(caller, &[id], &request)
            .await?;
        let alert = self.alerts.get(caller, id).await?;
        let subject = alert.subject();
        if changed > 0 {
            return Ok(format!("Acknowledged {subject}"));
        }

        let Some(earlier) = alert.acknowledgement else {
            return Ok(format!("Already ended: {subject}"));
        };
        let by = earlier.by;
        Ok(match earlier.comment {
            Some(comment) => format!("Already acknowledged by {by} (“{comment}”): {subject}"),
            None => format!("Already acknowledged by {by}: {subject}"),
        })
    }
}
