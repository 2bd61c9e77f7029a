//! Views: named streams of publications, and how their documents divide into records.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_filter::{Document, Options, XPath};
use xsieve_formats::{Columns, Decimal, Dialect, Format, Mode, Quote, ReadOptions};

use super::fields::Fields;
use super::stored_forms::StoredView;
use super::{CatalogVersion, MessageTemplate, ViewPath};
use crate::codec::fingerprint;
use crate::error::require_setting;
use crate::xpaths::{compile_optional, with_namespaces};
use crate::{Error, ErrorKind, Limits, Result, Span, Time, UserId, ViewId};

/// Counts the releases that had to bring stored views and scopes up to date.
pub const EDITION: u32 = 1;
/// Counts those too that changed only views. The second gave views of jobs their outcomes.
pub const VIEW_EDITION: u32 = 2;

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
    /// An expression, relative to a record, that names the host that it is about. By default that
    /// is the scope. Empty for the scope, whatever the recipe says.
    pub host: Option<String>,
    /// In update mode: true of a record that deletes its key.
    pub remove: Option<String>,
    /// In update mode: true of a record that says that its key has recovered. The key is deleted,
    /// and its alerts are restored.
    pub resolved: Option<String>,
    /// In update mode: the keys that a record deletes besides, parted by spaces or commas.
    pub replaces: Option<String>,
    /// In update mode: the time at which a record's key is deleted.
    pub expires: Option<String>,
    /// True of a document that is an error, not data. It is refused, with the selected text as the
    /// cause. Empty for none, whatever the recipe says.
    pub refuse: Option<String>,
    /// True of a record that shows nothing, such as a sensor that cannot be read. It restores no
    /// alert.
    pub unknown: Option<String>,
    /// What is told of a record for subscriptions that have no `message`.
    pub message: Option<String>,
    /// A text with `{XPath}` placeholders. Records for which it is the same, such as the tasks of
    /// an array, share one line in reports for people. A record that leaves a placeholder empty has
    /// its own.
    pub group: Option<String>,
    /// An expression that says in a word how a record has ended. Reports for people count by it.
    pub outcome: Option<String>,
    /// The one `outcome` that is good news. In a report, the others come first.
    pub good_outcome: Option<String>,
    /// Expressions by name. Each is evaluated on every record, and becomes an attribute of it.
    pub fields: BTreeMap<String, String>,
    /// Prefixes for those expressions.
    pub namespaces: BTreeMap<String, String>,
    /// How its data is read, unless a publication or a source says otherwise. The same holds for
    /// the next seven.
    pub format: Option<Format>,
    pub encoding: Option<String>,
    pub delimiter: Option<char>,
    pub decimal: Option<Decimal>,
    /// The number of the line that names a table's columns.
    pub header: Option<usize>,
    /// The names of the columns of a table that has no header.
    pub columns: Option<Columns>,
    pub quote: Option<Quote>,
    pub dialect: Option<Dialect>,
    /// A scope that is silent for longer is stale.
    #[serde(deserialize_with = "Span::or_never")]
    pub stale_after: Option<Span>,
    /// A scope that is silent for longer is deleted.
    #[serde(deserialize_with = "Span::or_never")]
    pub expire_after: Option<Span>,
    /// The alerts of a key that vanishes from a snapshot stay open for this long.
    #[serde(deserialize_with = "Span::or_never")]
    pub keep_missing: Option<Span>,
    /// The alerts of a key that is gone end as cancelled, as its absence shows no recovery.
    pub cancel_when_gone: bool,
    /// Refuse publications that name no scope.
    pub require_scope: bool,
    /// Replace characters that XML forbids, with a warning, instead of refusing the publication.
    pub replace_illegal_characters: bool,
    /// The XML namespace of its path, if a protocol's first message to that path made it.
    #[serde(rename = "topic_namespace")]
    pub path_namespace: Option<String>,
    /// An expression, relative to a record, that gives the names of the users or teams who own it.
    /// Whoever is no reader sees just their own records. Empty for none, whatever the recipe says.
    pub belongs_to: Option<String>,
    /// Names of users and teams. Null means all users.
    pub readers: Option<Vec<String>>,
    /// Who may publish, besides the owner and administrators.
    pub writers: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ViewRecord {
    pub id: ViewId,
    pub name: String,
    /// Without one, the view is the administrators'.
    pub owner: Option<UserId>,
    /// The view is defined by the configuration or built in, so the API must not change it.
    pub configured: bool,
    #[serde(with = "StoredView")]
    pub spec: ViewSpec,
    /// The version of the catalog that last changed it.
    pub since: CatalogVersion,
    pub created_at: Time,
    /// This may be below [`VIEW_EDITION`] if an earlier release stored it.
    #[serde(default)]
    pub edition: u32,
}

/// The key that the view's recipe had before it was mended. A scope that was stored under it is
/// carried over.
#[derive(Debug)]
pub(crate) struct FormerKey {
    pub key: XPath,
    rule: u32,
}

/// A view with its expressions compiled.
#[derive(Debug)]
pub struct View {
    pub record: ViewRecord,
    pub split: Option<XPath>,
    pub key: Option<XPath>,
    pub(crate) host: Option<XPath>,
    pub(crate) remove: Option<XPath>,
    pub(crate) resolved: Option<XPath>,
    pub(crate) replaces: Option<XPath>,
    pub(crate) expires: Option<XPath>,
    pub(crate) refuse: Option<XPath>,
    pub(crate) unknown: Option<XPath>,
    pub(crate) message: Option<MessageTemplate>,
    pub(crate) fields: Fields,
    pub(crate) group: Option<MessageTemplate>,
    pub(crate) outcome: Option<XPath>,
    pub(crate) belongs_to: Option<XPath>,
    pub(crate) former: Option<FormerKey>,
    /// This fingerprint changes when keys would come to mean something else.
    pub rule: u32,
    path: OnceLock<(ViewPath, Document)>,
}

fn unless_blank(expression: &Option<String>) -> Option<&str> {
    expression.as_deref().filter(|text| !text.trim().is_empty())
}

impl ViewSpec {
    /// Compiles the path that selects the records. Without a `split`, it selects the root element.
    pub fn compile_split(&self) -> Result<XPath> {
        self.compile(self.split.as_deref().unwrap_or("/*"))
    }

    /// Without a `key`, it is the empty text.
    pub fn compile_key(&self) -> Result<XPath> {
        self.compile(self.key.as_deref().unwrap_or("''"))
    }

    /// Without a `refuse`, it is false.
    pub fn compile_refuse(&self) -> Result<XPath> {
        self.compile(self.refuse_in_effect().unwrap_or("false()"))
    }

    pub fn has_owners(&self) -> bool {
        unless_blank(&self.belongs_to).is_some()
    }

    /// The recipe's is not copied into the view, so views of earlier releases have it too.
    fn host_in_effect(&self) -> Option<&str> {
        if self.host.is_some() {
            return unless_blank(&self.host);
        }
        let usual = &self.known_recipe()?.view;
        usual.host.as_deref().filter(|_| usual.split == self.split)
    }

    fn refuse_in_effect(&self) -> Option<&str> {
        unless_blank(&self.refuse)
    }

    fn compile(&self, text: &str) -> Result<XPath> {
        let options = with_namespaces(&Options::new(), &self.namespaces);
        XPath::with_options(text, &options)
            .map_err(|error| Error::caused_by(ErrorKind::Invalid, error))
    }

    /// How its data is to be read, by its own settings and then by its recipe's.
    pub fn reading(&self) -> ReadOptions {
        let own = ReadOptions {
            format: self.format,
            encoding: self.encoding.clone(),
            delimiter: self.delimiter,
            decimal: self.decimal,
            header: self.header,
            columns: self.columns.clone(),
            quote: self.quote,
            dialect: self.dialect,
        };
        match self.known_recipe() {
            Some(recipe) => own.or(recipe.view.reading()),
            None => own,
        }
    }

    pub fn check(&self, limits: &Limits) -> Result {
        let record = ViewRecord {
            spec: self.clone(),
            ..ViewRecord::default()
        };
        View::new(record, &limits.options())?;
        Ok(())
    }

    /// A view that needs records and has no `split` takes the root element for its one record.
    fn split_in_effect(&self) -> Option<&str> {
        let needs_records = self.key.is_some() || self.mode != Mode::Snapshot;
        match &self.split {
            Some(split) => Some(split),
            None if needs_records => Some("/*"),
            None => None,
        }
    }

    fn check_settings_fit_together(&self) -> Result {
        let needs_key = self.split.is_some() && self.mode != Mode::Stream;
        require_setting(
            "split",
            !needs_key || self.key.is_some(),
            "split needs key, to tell one record from another",
        )?;

        require_setting(
            "belongs_to",
            !self.has_owners() || self.split_in_effect().is_some(),
            "belongs_to needs records, so give split and key",
        )?;

        let fields_of_update_mode = [
            ("remove", &self.remove),
            ("resolved", &self.resolved),
            ("replaces", &self.replaces),
            ("expires", &self.expires),
        ];
        for (field, text) in fields_of_update_mode {
            require_setting(
                field,
                text.is_none() || self.mode == Mode::Update,
                format!("{field} applies only in update mode"),
            )?;
        }
        require_setting(
            "keep_missing",
            self.keep_missing.is_none() || self.mode == Mode::Snapshot,
            "keep_missing applies only to snapshots",
        )?;

        let reading = self.reading().check();
        reading.map_err(|cause| Error::invalid_field("encoding", cause))?;

        let zero = Some(Span(0));
        require_setting(
            "stale_after",
            self.stale_after != zero && self.expire_after != zero,
            "stale_after and expire_after must be longer than 0s; leave them out for never",
        )
    }

    /// The fingerprint of all that gives records their keys, if the view had this `key`.
    fn rule_with_key(&self, key: Option<&str>) -> u32 {
        fingerprint(&(self.mode, &self.split, key, &self.namespaces))
    }
}

impl View {
    pub fn new(record: ViewRecord, options: &Options) -> Result<Self> {
        let spec = &record.spec;
        let options = with_namespaces(options, &spec.namespaces);

        let split = compile_optional("split", spec.split_in_effect(), &options)?;
        require_setting(
            "split",
            split.as_ref().is_none_or(XPath::selects_nodes),
            "split must be a path that selects elements",
        )?;
        spec.check_settings_fit_together()?;

        let key = compile_optional("key", spec.key.as_deref(), &options)?;
        let host = compile_optional("host", spec.host_in_effect(), &options)?;
        let remove = compile_optional("remove", spec.remove.as_deref(), &options)?;
        let former_key = compile_optional("key", spec.former_key(), &options)?;
        let refuse = compile_optional("refuse", spec.refuse_in_effect(), &options)?;
        let replaces = compile_optional("replaces", spec.replaces.as_deref(), &options)?;
        let expires = compile_optional("expires", spec.expires.as_deref(), &options)?;

        let resolved = compile_optional("resolved", spec.resolved.as_deref(), &options)?;
        let unknown = compile_optional("unknown", spec.unknown.as_deref(), &options)?;
        let message = spec.message.as_deref();
        let message = message
            .map(|text| MessageTemplate::new("message", text, &options))
            .transpose()?;

        let group = unless_blank(&spec.group)
            .map(|text| MessageTemplate::new("group", text, &options))
            .transpose()?;
        let outcome = compile_optional("outcome", unless_blank(&spec.outcome), &options)?;
        let fields = Fields::new(&spec.fields, &options)?;
        let belongs_to = compile_optional("belongs_to", unless_blank(&spec.belongs_to), &options)?;

        let rule = spec.rule_with_key(spec.key.as_deref());
        let former = former_key.map(|key| FormerKey {
            key,
            rule: spec.rule_with_key(spec.former_key()),
        });
        Ok(Self {
            record,
            split,
            key,
            host,
            remove,
            resolved,
            replaces,
            expires,
            refuse,
            unknown,
            message,
            group,
            outcome,
            fields,
            belongs_to,
            former,
            rule,
            path: OnceLock::new(),
        })
    }

    pub fn path(&self) -> &ViewPath {
        &self.path_and_document().0
    }

    /// Selectors test this.
    pub fn path_document(&self) -> &Document {
        &self.path_and_document().1
    }

    fn path_and_document(&self) -> &(ViewPath, Document) {
        self.path.get_or_init(|| {
            let path = ViewPath::of_view(self.name(), self.spec().path_namespace.as_deref());
            let document = path.document();
            (path, document)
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
