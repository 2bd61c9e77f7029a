//! What is served, and the state that every handler gets.

use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use url::Url;
use xsieve_broker::Broker;
use xsieve_rgma::Rgma;
use xsieve_templates::Templates;

use crate::openid::OidcSettings;

/// The services behind the routes, and the settings of the web itself.
pub struct Site {
    pub broker: Broker,
    pub rgma: Rgma,
    pub wsn: xsieve_wsn::Wsn,
    pub templates: Arc<Templates>,
    pub registration: Registration,
    pub oidc: Option<OidcSettings>,
    /// If this is set, a client's address is the last entry of `X-Forwarded-For`.
    pub behind_proxy: bool,
    pub stop: CancellationToken,
}

/// Who may make an account.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Registration {
    Open,
    #[default]
    Invitation,
    /// Only the first administrator registers; administrators make the other accounts.
    Closed,
}

pub(crate) type App = Arc<AppState>;

/// The site, with what follows from its `public_url`.
pub(crate) struct AppState {
    site: Site,
    /// The path of `public_url`, with no slash at the end.
    pub prefix: String,
    pub is_https: bool,
}

impl AppState {
    pub fn new(site: Site) -> Self {
        let url = Url::parse(&site.broker.node.settings().public_url).ok();
        let path = url.as_ref().map_or("", Url::path);
        Self {
            prefix: path.trim_end_matches('/').into(),
            is_https: url.is_some_and(|url| url.scheme() == "https"),
            site,
        }
    }
}

impl Deref for AppState {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}
