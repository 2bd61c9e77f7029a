//! Services that call in, and those that have stopped.

use async_trait::async_trait;
use xsieve_broker::{Fetched, Poll, Source, Span};

use xsieve_formats::Markup;

pub struct Heartbeat {
    /// Late even if they never call. Any other is watched from its first call.
    pub expect: Vec<String>,
    pub within: Span,
}

#[async_trait]
impl Source for Heartbeat {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>, String> {
        let callers = poll
            .broker
            .heartbeats(&poll.view_name, &self.expect)
            .await
            .map_err(|error| error.to_string())?;
        let (now, mut xml) = (poll.broker.now(), Markup::default());
        xml.open("heartbeats");
        for service in callers {
            let is_late = service.silent_since + self.within <= now;
            let state = if is_late {
                "late"
            } else {
                service.called_at.map_or("expected", |_| "alive")
            };
            // Only for those that are late, so that the document changes only when a state does.
            let last_call = is_late.then(|| {
                service
                    .called_at
                    .map_or("never".into(), |time| time.to_string())
            });
            xml.open("service")
                .attribute("name", &service.name)
                .attribute("state", state)
                .optional("last_call", last_call.as_deref())
                .close();
        }
        Ok(vec![poll.data(xml.finish(), None)])
    }
}
