//! Making accounts for the owners whom a view's data names, and telling them what has waited.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::Mutex;
use xsieve_engine::catalog::{AccountOrigin, User};
use xsieve_engine::{Result, Time};
use xsieve_store::Batch;
use xsieve_store::tables::newcomers;

use super::vouched::put_person;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::site_directory::SiteDirectory;
use crate::editing::{Edit, Editor};
use crate::scopes::{Action, Scopes};

pub(crate) struct Newcomers {
    node: Arc<Node>,
    catalog: Arc<CatalogCache>,
    editor: Arc<Editor>,
    scopes: Arc<Scopes>,
    /// The directory did not know these names, and is asked for each again at its time.
    unknown_until: Mutex<HashMap<String, Time>>,
}

impl Newcomers {
    pub fn new(
        node: Arc<Node>,
        catalog: Arc<CatalogCache>,
        editor: Arc<Editor>,
        scopes: Arc<Scopes>,
    ) -> Self {
        Self {
            node,
            catalog,
            editor,
            scopes,
            unknown_until: Mutex::default(),
        }
    }

    pub async fn admit(&self) -> Result {
        let admitted = self.make_accounts().await;
        self.welcome().await?;
        admitted
    }

    async fn make_accounts(&self) -> Result {
        let names = newcomers::names(&self.node.store, None).await?;
        if names.is_empty() {
            return Ok(());
        }
        let catalog = self.catalog.current().await?;
        let (waiting, settled): (Vec<String>, Vec<String>) = names
            .into_iter()
            .partition(|name| catalog.can_get_account(name));
        if !settled.is_empty() {
            let mut batch = Batch::default();
            newcomers::delete(&mut batch, &settled);
            self.node.store.write(batch).await?;
        }
        if catalog.room_for_accounts(self.node.now()) == 0 {
            return Ok(());
        }
        match self.node.settings.directory.clone() {
            Some(directory) => self.admit_from_directory(directory, waiting).await,
            None => self.admit_by_name(waiting).await,
        }
    }

    async fn admit_by_name(&self, names: Vec<String>) -> Result {
        let admit = move |edit: &mut Edit<'_>| {
            let admitted = first_in_line(edit, &names);
            for name in &admitted {
                edit.audit(None, "user.create", name, "is named by the data");
                edit.add_user(User {
                    name: name.clone(),
                    origin: AccountOrigin::Data,
                    ..User::fresh()
                })?;
            }
            newcomers::delete(&mut edit.batch, &admitted);
            Ok(())
        };
        self.editor.change(admit).await
    }

    async fn admit_from_directory(
        &self,
        directory: Arc<dyn SiteDirectory>,
        mut names: Vec<String>,
    ) -> Result {
        let now = self.node.now();
        let mut unknown_until = self.unknown_until.lock().await;
        unknown_until.retain(|_, until| *until > now);
        names.retain(|name| !unknown_until.contains_key(name));
        if names.is_empty() {
            return Ok(());
        }

        let mut people = HashMap::new();
        for person in directory.people_named(&names).await? {
            people.insert(person.name.to_lowercase(), person);
        }
        for name in names.extract_if(.., |name| !people.contains_key(name)) {
            unknown_until.insert(name, now + directory.interval());
        }
        let admit = move |edit: &mut Edit<'_>| {
            let admitted = first_in_line(edit, &names);
            for person in admitted.iter().filter_map(|name| people.get(name)) {
                put_person(edit, person, directory.group_rules(), AccountOrigin::Data)?;
            }
            newcomers::delete(&mut edit.batch, &admitted);
            Ok(())
        };
        self.editor.change(admit).await
    }

    async fn welcome(&self) -> Result {
        for (view, scope) in newcomers::scopes_with_released_records(&self.node.store).await? {
            let catalog = self.catalog.current().await?;
            if let Some(view) = catalog.views.get(&view) {
                self.scopes.update(view, &scope, Action::Welcome).await?;
            }
        }
        Ok(())
    }
}

fn first_in_line(edit: &Edit<'_>, names: &[String]) -> Vec<String> {
    let fit = names.iter().filter(|name| edit.can_get_account(name));
    fit.take(edit.room_for_accounts(edit.now))
        .cloned()
        .collect()
}
