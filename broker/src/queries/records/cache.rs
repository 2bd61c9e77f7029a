//! The tables of the views that were listed lately, within a bound on their memory.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use xsieve_engine::ViewId;
use xsieve_engine::catalog::{CatalogVersion, View};

use super::table::Table;

pub(super) const MOST_BYTES: usize = 96 << 20;

pub(super) type Tables = Vec<Arc<Table>>;

#[derive(Default)]
pub(super) struct TableCache {
    /// The view that was used last is first.
    views: Mutex<VecDeque<ViewTables>>,
}

struct ViewTables {
    id: ViewId,
    /// Other settings give other records, keys and fields.
    settings: CatalogVersion,
    scopes: HashMap<String, Entry>,
    bytes: usize,
}

struct Entry {
    version: i64,
    tables: Tables,
    bytes: usize,
}

impl TableCache {
    pub fn get(&self, view: &View, scope: &str, version: i64) -> Option<Tables> {
        let mut views = self.views();
        let entry = move_to_front(&mut views, view).scopes.get(scope)?;
        (entry.version == version).then(|| entry.tables.clone())
    }

    /// Only other views make room. A listing reads its view in a cycle, so if that evicted its own
    /// tables, each would be gone just before it was needed again.
    pub fn keep(&self, view: &View, scope: &str, version: i64, tables: Tables) {
        let bytes: usize = tables.iter().map(|table| table.bytes()).sum();
        let mut views = self.views();

        let own = move_to_front(&mut views, view);
        if let Some(outdated) = own.scopes.remove(scope) {
            own.bytes -= outdated.bytes;
        }
        if own.bytes + bytes > MOST_BYTES {
            return;
        }
        own.bytes += bytes;
        let entry = Entry {
            version,
            tables,
            bytes,
        };
        own.scopes.insert(scope.into(), entry);

        while views.iter().map(|view| view.bytes).sum::<usize>() > MOST_BYTES {
            views.pop_back();
        }
    }

    pub fn clear(&self) {
        self.views().clear();
    }

    fn views(&self) -> MutexGuard<'_, VecDeque<ViewTables>> {
        self.views.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn move_to_front<'v>(views: &'v mut VecDeque<ViewTables>, view: &View) -> &'v mut ViewTables {
    let place = views.iter().position(|known| known.id == view.record.id);
    let known = place.and_then(|place| views.remove(place));
    let still_valid = known.filter(|known| known.settings == view.record.since);
    views.push_front(still_valid.unwrap_or_else(|| ViewTables {
        id: view.record.id,
        settings: view.record.since,
        scopes: HashMap::new(),
        bytes: 0,
    }));
    &mut views[0]
}
