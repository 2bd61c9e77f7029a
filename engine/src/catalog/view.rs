//! Views: named streams of publications, and how their documents divide into records.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_filter::{Options, XPath};

use super::{compile, with_namespaces};
use crate::error::require;
use crate::{Result, Span, Time, UserId};
use xsieve_formats::Mode;

/// Counts the releases that had to bring stored views and scopes up to date.
pub const EDITION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ViewSpec {
    pub description: Option<String>,
    /// Fills in `mode`, `split`, `key` and the like for a well-known tool, and suggests
    /// subscriptions.
    pub recipe: Option<String>,
    pub mode: Mode,
    /// A path that selects the records.
    pub split: Option<String>,
    /// An expression, relative to a record, that names it.
    pub key: Option<String>,
    /// In update mode: true of a record that deletes its key.
    pub remove: Option<String>,
    /// In update mode: the keys that a record deletes besides, parted by spaces or commas.
    pub replaces: Option<String>,
    /// In update mode: the time at which a record's key is deleted.
    pub expires: Option<String>,
    /// True of a document that is an error, not data. It is refused, with the selected text as the
    /// cause. Empty for none, whatever the recipe says.
    pub refuse: Option<String>,
    /// Prefixes for those expressions.
    pub namespaces: BTreeMap<String, String>,
    /// A scope that is silent for longer is stale.
    pub stale_after: Option<Span>,
    /// A scope that is silent for longer is deleted.
    pub expire_after: Option<Span>,
    /// The alerts of a key that vanishes from a snapshot stay open for this long.
    pub keep_missing: Option<Span>,
    /// Refuse publications that name no scope.
    pub require_scope: bool,
    /// Replace characters that XML forbids, with a warning, instead of refusing the publication.
    pub replace_illegal_characters: bool,
    /// The XML namespace of its path, if a protocol's first message to that path made it.
    #[serde(rename = "topic_namespace")]
    pub path_namespace: Option<String>,
    /// Names of users and teams. Null means all users.
    pub readers: Option<Vec<String>>,
    /// Who may publish, besides the owner and administrators.
    pub writers: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ViewRecord {
    pub id: i64,
    pub name: String,
    /// Without one, the view is the administrators'.
    pub owner: Option<UserId>,
    /// Defined by the configuration or built in, and so not to be changed through the API.
    pub configured: bool,
    pub spec: ViewSpec,
    /// The version of the catalog that last changed it.
    pub since: i64,
    pub created_at: Time,
    /// Below [`EDITION`] if an earlier release stored it.
    #[serde(default)]
    pub edition: u32,
}

/// The key that the view's recipe had before it was mended. A scope that was stored under it is
/// carried over.
#[derive(Debug)]
pub struct FormerKey {
    pub key: XPath,
    rule: u32,
}

#[derive(Debug)]
pub struct View {
    pub record: ViewRecord,
    pub split: Option<XPath>,
    pub key: Option<XPath>,
    pub remove: Option<XPath>,
    pub replaces: Option<XPath>,
    pub expires: Option<XPath>,
    pub refuse: Option<XPath>,
    pub former: Option<FormerKey>,
    /// Changes when keys would come to mean something else.
    pub rule: u32,
    pub(super) path: std::sync::OnceLock<(super::ViewPath, xsieve_filter::Document)>,
}

impl ViewSpec {
    pub fn check(&self, limits: &crate::Limits) -> Result {
        let (id, name, owner, configured, since, created_at, edition) = Default::default();
        View::new(
            ViewRecord {
                id,
                name,
                owner,
                configured,
                spec: self.clone(),
                since,
                created_at,
                edition,
            },
            &limits.options(),
        )
        .map(drop)
    }
}

impl View {
    pub fn new(record: ViewRecord, options: &Options) -> Result<Self> {
        let spec = &record.spec;
        let options = with_namespaces(options, &spec.namespaces);
        let optional =
            |field, text: Option<&str>| text.map(|text| compile(field, text, &options)).transpose();
        let root_is_the_record = spec.key.is_some() || spec.mode != Mode::Snapshot;
        let split = optional(
            "split",
            spec.split.as_deref().or(root_is_the_record.then_some("/*")),
        )?;
        require(
            split.as_ref().is_none_or(XPath::selects_nodes),
            "split must be a path that selects elements",
        )?;
        let needs_key = spec.split.is_some() && spec.mode != Mode::Stream;
        require(
            !needs_key || spec.key.is_some(),
            "split needs key, to tell one record from another",
        )?;
        for (field, text) in [
            ("remove", &spec.remove),
            ("replaces", &spec.replaces),
            ("expires", &spec.expires),
        ] {
            require(
                text.is_none() || spec.mode == Mode::Update,
                format!("{field} applies only in update mode"),
            )?;
        }
        require(
            spec.keep_missing.is_none() || spec.mode == Mode::Snapshot,
            "keep_missing applies only to snapshots",
        )?;
        let is_zero = [spec.stale_after, spec.expire_after].contains(&Some(Span(0)));
        require(
            !is_zero,
            "stale_after and expire_after must be longer than 0s; leave them out for never",
        )?;
        let (key, remove) = (
            optional("key", spec.key.as_deref())?,
            optional("remove", spec.remove.as_deref())?,
        );
        let rule_with = |key: Option<&str>| {
            super::fingerprint(&(spec.mode, &spec.split, key, &spec.namespaces))
        };
        let former_key = optional("key", spec.former_key())?;
        Ok(Self {
            rule: rule_with(spec.key.as_deref()),
            former: former_key.map(|key| FormerKey {
                key,
                rule: rule_with(spec.former_key()),
            }),
            refuse: optional(
                "refuse",
                spec.refuse
                    .as_deref()
                    .filter(|text| !text.trim().is_empty()),
            )?,
            replaces: optional("replaces", spec.replaces.as_deref())?,
            expires: optional("expires", spec.expires.as_deref())?,
            path: Default::default(),
            record,
            split,
            key,
            remove,
        })
    }

    /// Whether this was the view's rule before its recipe's key was mended.
    pub fn had_rule(&self, rule: u32) -> bool {
        self.former
            .as_ref()
            .is_some_and(|former| former.rule == rule)
    }

    pub fn name(&self) -> &str {
        &self.record.name
    }

    pub fn spec(&self) -> &ViewSpec {
        &self.record.spec
    }
}
