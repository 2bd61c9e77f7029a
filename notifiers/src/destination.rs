//! Where a message goes, and signing it with the secrets of that place.

use std::collections::BTreeMap;

use xsieve_engine::{Consumer, Error, ErrorKind, Result};

#[derive(Clone, Debug, Default)]
pub struct Destination {
    pub address: String,
    pub format: String,
    /// What the service knows the sender by, such as PagerDuty's integration key. It is a secret.
    pub token: Option<String>,
    /// These go with every call. Their values are secrets.
    pub headers: BTreeMap<String, String>,
    /// The template of a call's body, in place of a format.
    pub body: Option<String>,
    /// The media type of `body`, for which its values are escaped.
    pub content_type: Option<String>,
    /// The current secret, then one that is being retired.
    pub secrets: Vec<String>,
    pub now: jiff::Timestamp,
    pub consumer: Option<Consumer>,
}

impl Destination {
    /// The headers of Standard Webhooks.
    pub fn signing(&self, id: &str, body: &[u8]) -> Result<[(&'static str, String); 3]> {
        let seconds = self.now.as_second();
        let sign =
            |secret: &String| standardwebhooks::Webhook::new(secret)?.sign(id, seconds, body);
        let signatures = self
            .secrets
            .iter()
            .map(sign)
            .collect::<Result<Vec<_>, _>>()
            .map_err(|error| Error::caused_by(ErrorKind::Invalid, error))?;
        Ok([
            ("webhook-id", id.into()),
            ("webhook-timestamp", seconds.to_string()),
            ("webhook-signature", signatures.join(" ")),
        ])
    }
}
