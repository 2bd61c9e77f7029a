//! The hosts and the records that a silence selects. Each is stored as its text.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xsieve_filter::{Options, XPath};

use super::{glob_matches, is_glob};
use crate::host_ranges::expand_ranges_within;
use crate::xpaths::compile;
use crate::{Error, Limits, Result};

/// Every node keeps all the names in memory.
const MOST_BYTES: usize = 256 << 10;

/// Every alert's host is compared with each glob in turn.
const MOST_GLOBS: usize = 100;

/// Names, ranges and globs of hosts, such as `r1n[05-06],login*`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostList(Arc<ExpandedHosts>);

#[derive(Debug)]
struct ExpandedHosts {
    text: String,
    names: HashSet<String>,
    globs: Vec<String>,
}

impl TryFrom<String> for HostList {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let refusal = |cause: String| Error::invalid_field("host", cause);
        let all = expand_ranges_within(&text.to_lowercase(), MOST_BYTES).map_err(refusal)?;
        if all.iter().any(String::is_empty) {
            return Err(refusal("a name is empty; look for a stray comma".into()));
        }
        if let Some(name) = all.iter().find(|name| name.contains([' ', ';'])) {
            return Err(refusal(format!(
                "{name:?} is no host; part several by commas"
            )));
        }
        let (globs, names): (Vec<String>, Vec<String>) =
            all.into_iter().partition(|name| is_glob(name));
        if globs.len() > MOST_GLOBS {
            return Err(refusal(format!("it comes to more than {MOST_GLOBS} globs")));
        }
        let names = names.into_iter().collect();
        Ok(Self(Arc::new(ExpandedHosts { text, names, globs })))
    }
}

impl From<HostList> for String {
    fn from(hosts: HostList) -> Self {
        hosts.0.text.clone()
    }
}

impl HostList {
    /// Letter case makes no difference to a host's name.
    pub fn contains(&self, host: &str) -> bool {
        let host = host.to_lowercase();
        self.0.names.contains(&host) || self.0.globs.iter().any(|glob| glob_matches(glob, &host))
    }
}

/// An XPath that is evaluated on a record, within its event.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct EventSelector(Arc<XPath>);

impl EventSelector {
    pub fn new(text: &str, limits: &Limits) -> Result<Self> {
        Self::with_options(text, &limits.options())
    }

    fn with_options(text: &str, options: &Options) -> Result<Self> {
        Ok(Self(Arc::new(compile("xpath", text, options)?)))
    }

    pub(crate) fn xpath(&self) -> &XPath {
        &self.0
    }
}

impl TryFrom<String> for EventSelector {
    type Error = Error;

    /// What was accepted once must be read again, whatever the limits are now.
    fn try_from(text: String) -> Result<Self> {
        Self::with_options(&text, &Limits::default().options_for_stored())
    }
}

impl From<EventSelector> for String {
    fn from(selector: EventSelector) -> Self {
        selector.0.to_string()
    }
}
