//! Services that call in, and those that have stopped.

use async_trait::async_trait;
use xsieve_broker::{Fetched, JobRun, Poll, Result, Source, Span};
use xsieve_formats::Markup;

pub struct Heartbeat {
    /// These are late even if they never call. Any other is watched from its first call.
    pub expect: Vec<String>,
    pub within: Span,
}

#[async_trait]
impl Source for Heartbeat {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let callers = poll
            .heartbeats
            .last_calls(&poll.view_name, &self.expect)
            .await?;
        let now = poll.now();

        let mut xml = Markup::default();
        xml.open("heartbeats");
        for service in callers {
            xml.open("service").attribute("name", &service.name);
            if service.silent_since + self.within <= now {
                // Only a late service has its time, so that the document changes only when a state
                // does.
                let last_call = match service.called_at {
                    Some(time) => time.to_string(),
                    None => "never".into(),
                };
                xml.attribute("state", "late");
                xml.attribute("last_call", &last_call);
            } else if service.called_at.is_some() {
                xml.attribute("state", "alive");
            } else {
                xml.attribute("state", "expected");
            }
            if let Some(run) = &service.last_run {
                write_run(run, &mut xml);
            }
            xml.close();
        }
        Ok(vec![poll.data(xml.finish(), None)])
    }
}

fn write_run(run: &JobRun, xml: &mut Markup) {
    xml.attribute("exit", &run.exit.to_string());
    xml.attribute("seconds", &run.seconds.to_string());
    let output = run.output.trim();
    xml.leaf("output", output);
    xml.leaf("last_line", output.lines().last().unwrap_or_default());
}
