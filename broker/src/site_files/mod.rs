//! Making the catalog match TOML files, and writing such files.

mod applying;
mod changes;
mod entries;
mod export;
mod losses;
mod mistakes;
mod secrets;
mod toml_file;
mod toml_text;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_engine::{Error, Result};
use xsieve_store::off_thread;

pub use changes::{FieldChange, ThingChange};
pub use secrets::SecretReference;
pub use toml_file::TomlFile;

use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::editing::{Edit, Editor};
use crate::managing::count_confirmation;
use crate::queries::Previews;
use applying::Plan;
use entries::Definitions;

#[derive(Clone, Default, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SiteFile {
    /// Errors call the file by this.
    pub name: String,
    /// TOML.
    pub text: String,
    /// What its references stand for, by `env:NAME` or `file:PATH`. The broker looks up none by
    /// itself. Where one is missing, a channel keeps the secret that it has.
    #[serde(default)]
    pub secrets: BTreeMap<String, String>,
}

#[derive(Clone, Default, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyRequest {
    pub files: Vec<SiteFile>,
    /// Only give the difference.
    #[serde(default)]
    pub dry_run: bool,
    /// Also delete what files with these labels once defined, and none of them defines now.
    #[serde(default)]
    pub prune: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Applied {
    /// After a dry run, these are what would change.
    pub changes: Vec<ThingChange>,
    /// How many of the files' things were as the files have them.
    pub unchanged: usize,
    pub warnings: Vec<String>,
    pub dry_run: bool,
}

pub struct SiteFiles {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) editor: Arc<Editor>,
    pub(crate) previews: Arc<Previews>,
}

impl SiteFiles {
    /// It changes all that differs, or nothing.
    pub async fn apply(&self, caller: &Caller, request: ApplyRequest) -> Result<Applied> {
        let ApplyRequest {
            files,
            dry_run,
            prune,
        } = request;
        let definitions = off_thread(move || Definitions::read(&files, prune)).await??;
        let definitions = Arc::new(definitions);

        // A rehearsal comes first, as alerts can be counted only while they are still open.
        let store = self.node.store_up_to_date().await?;
        let mut plan = self.run(caller, &definitions, None).await?;
        let losses = losses::count(store, &plan.changes).await?;

        if !dry_run && !plan.changes.is_empty() {
            for address in &plan.to_confirm {
                count_confirmation(&self.node, caller, address).await?;
            }
            plan = self
                .run(caller, &definitions, Some(plan.to_confirm))
                .await?;
            self.node.wakeups.outbox.notify_one();
        }
        for change in &mut plan.changes {
            change.warning = losses.get(&change.id).cloned();
        }
        for trial in plan.trials {
            plan.warnings
                .extend(trial.warnings(&self.previews, caller).await);
        }
        Ok(Applied {
            changes: plan.changes,
            unchanged: plan.unchanged,
            warnings: plan.warnings,
            dry_run,
        })
    }

    /// It commits only if it is given the addresses whose confirmations have been counted.
    async fn run(
        &self,
        caller: &Caller,
        definitions: &Arc<Definitions>,
        counted: Option<Vec<String>>,
    ) -> Result<Plan> {
        let applier = caller.clone();
        let definitions = definitions.clone();
        let apply = move |edit: &mut Edit<'_>| {
            let plan = applying::apply(edit, &applier, &definitions)?;
            match &counted {
                None => edit.discard(),
                Some(counted) if *counted == plan.to_confirm => {}
                Some(_) => {
                    return Err(Error::conflict(
                        "a channel was changed meanwhile; try again",
                    ));
                }
            }
            Ok(plan)
        };
        self.editor.change_by(caller, apply).await
    }

    /// Writes what the caller could apply, with references in place of secrets.
    pub async fn export(&self, caller: &Caller) -> Result<String> {
        let catalog = self.catalog.current().await?;
        let caller = caller.clone();
        let now = self.node.now();
        off_thread(move || export::write(&catalog, &caller, now)).await?
    }
}
