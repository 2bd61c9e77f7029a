//! What people write back in a chat: `ack CODE`, and optionally why.

use async_trait::async_trait;
use xsieve_notifiers::Replies;

use super::{AckRequest, AlertFilter, Caller};
use crate::scopes::read_alert;
use crate::store::sql;
use crate::{Acknowledgement, AlertId, AlertState, Broker, Result};

const USAGE: &str = "To acknowledge an alert, write: ack CODE, and why if you like.";

#[async_trait]
impl Replies for Broker {
    async fn heard(
        &self,
        kind: &str,
        address: &str,
        speaker: Option<&str>,
        text: &str,
    ) -> Option<String> {
        // Anything else gets no answer, so that two programs cannot keep each other talking.
        let mut words = text.split_whitespace();
        words
            .next()
            .filter(|word| word.eq_ignore_ascii_case("ack"))?;
        let code = words.next().unwrap_or_default();
        let said_by = speaker.map(|nickname| format!("({nickname}, in {address})"));
        let comment = Some(
            words
                .chain(said_by.as_deref())
                .collect::<Vec<_>>()
                .join(" "),
        )
        .filter(|comment| !comment.is_empty());
        self.acknowledge_by_code(kind, address, code, comment)
            .await
            .unwrap_or_else(|error| {
                tracing::error!("cannot acknowledge from a chat: {error}");
                Some("That did not work; please try again.".into())
            })
    }
}

impl Broker {
    /// An address can acknowledge only what it is told of, on behalf of whoever has it as a
    /// channel.
    async fn acknowledge_by_code(
        &self,
        kind: &str,
        address: &str,
        code: &str,
        comment: Option<String>,
    ) -> Result<Option<String>> {
        let catalog = self.catalog().await?;
        let channels: Vec<_> = catalog
            .channels
            .values()
            .filter(|own| own.verified && (&*own.spec.kind, &*own.spec.address) == (kind, address))
            .collect();
        let Some(number) = AlertId::read_code(code).filter(|_| !channels.is_empty()) else {
            return Ok((!channels.is_empty()).then(|| USAGE.into()));
        };
        let (open, mut found) = (
            AlertFilter {
                state: Some(AlertState::Open),
                ..AlertFilter::default()
            },
            Vec::new(),
        );
        for channel in channels {
            let caller = self.caller(channel.user).await?;
            for row in self
                .own_alerts(
                    &caller,
                    &open,
                    sql!("AND id % ? = ?", AlertId::CODES, number),
                )
                .await?
            {
                let alert = read_alert(&row)?;
                if alert
                    .heard
                    .is_some_and(|heard| heard.channels.contains(&channel.id))
                    && found.iter().all(|(_, id)| *id != alert.id)
                {
                    found.push((caller.clone(), alert.id));
                }
            }
        }
        Ok(Some(match &found[..] {
            [] => format!("No open alert has the code {code}."),
            [(caller, id)] => self.acknowledge_and_answer(caller, *id, comment).await?,
            _ => format!(
                "Several alerts have the code {code}; please acknowledge at {}/",
                self.settings.public_url
            ),
        }))
    }

    async fn acknowledge_and_answer(
        &self,
        caller: &Caller,
        id: AlertId,
        comment: Option<String>,
    ) -> Result<String> {
        let changed = self
            .acknowledge_these(
                caller,
                &[id],
                &AckRequest {
                    comment,
                    expire_after: None,
                },
            )
            .await?;
        let alert = self.alert(caller, id).await?;
        let subject = format!(
            "{}: {}",
            alert.subscription.name,
            alert.key.unwrap_or(alert.view)
        );
        Ok(match alert.acknowledgement {
            _ if changed > 0 => format!("Acknowledged {subject}"),
            Some(Acknowledgement {
                by,
                comment: Some(comment),
                ..
            }) => {
                format!("Already acknowledged by {by} (“{comment}”): {subject}")
            }
            Some(Acknowledgement { by, .. }) => format!("Already acknowledged by {by}: {subject}"),
            None => format!("Already ended: {subject}"),
        })
    }
}
