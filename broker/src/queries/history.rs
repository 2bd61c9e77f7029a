//! A view's recent publications: its message log.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::rules::{VisiblePart, read_stored};
use xsieve_engine::{Error, Mode, Result, Time};
use xsieve_filter::Document;
use xsieve_store::off_thread;
use xsieve_store::tables::history::{self, PublicationId, Repeats, StoredPublication};

use super::coverage::Coverage;
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::page::{Page, Paging};

const MOST_ITEMS: usize = 50;
const SHOWN_BYTES: usize = 16 << 10;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct HistoryItem {
    pub id: String,
    pub at: Time,
    pub scope: String,
    pub bytes: usize,
    /// Its first 16 KiB.
    pub xml: String,
}

pub struct History {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
}

impl History {
    /// They come newest first, and at most 50 at a time. A snapshot that repeats the one before is
    /// not listed.
    pub async fn list(
        &self,
        caller: &Caller,
        view: &str,
        paging: &Paging,
    ) -> Result<Page<HistoryItem>> {
        let visible = self.catalog.visible_part(caller, view).await?;
        let store = &self.node.store;
        let paging = Paging {
            limit: Some(paging.limit().min(MOST_ITEMS)),
            ..paging.clone()
        };
        let before = paging.cursor()?.map(PublicationId);
        let repeats = Repeats::for_listing(&visible);
        let ids = history::list(store, view, repeats, before, paging.listing()).await?;
        let page = paging.take(ids, |id| id.0);

        // They can be large, so only one is in memory at a time.
        let mut items = Vec::new();
        for id in page.items {
            if let Some(publication) = history::get(store, id).await? {
                let visible = visible.clone();
                items.extend(off_thread(move || describe(&visible, publication)).await??);
            }
        }
        Ok(Page {
            items,
            next: page.next,
        })
    }

    /// Gives a whole publication, byte for byte as it was stored, or for an owner their records of
    /// it.
    pub async fn download(&self, caller: &Caller, view: &str, id: &str) -> Result<Vec<u8>> {
        let visible = self.catalog.visible_part(caller, view).await?;

        let missing = || Error::not_found(format!("publication {id:?} in the history of {view}"));
        let number = id.parse().map_err(|_| missing())?;
        let publication = history::get(&self.node.store, PublicationId(number)).await?;
        let publication = publication.filter(|publication| publication.view == view);
        let publication = publication.ok_or_else(missing)?;
        off_thread(move || visible_xml(&visible, &publication)).await?
    }

    /// Says what period and resolution are left, of one scope or else of all.
    pub async fn coverage(
        &self,
        caller: &Caller,
        view: &str,
        scope: Option<&str>,
    ) -> Result<Coverage> {
        let visible = self.catalog.visible_part(caller, view).await?;
        Coverage::read(&self.node, &visible, scope, &caller.user.profile.timezone).await
    }

    /// Gives the last document of the last publication that is kept. An owner gets their last
    /// record, which outside a snapshot may be in an earlier publication.
    pub async fn last_document(&self, caller: &Caller, view: &str) -> Result<Option<Document>> {
        let visible = self.catalog.visible_part(caller, view).await?;
        let store = &self.node.store;
        let is_in_the_last = visible.is_everything() || visible.view.spec().mode == Mode::Snapshot;
        let searched = if is_in_the_last { 1 } else { MOST_ITEMS };

        for summary in
            history::summaries(store, view, Repeats::for_listing(&visible), searched).await?
        {
            let Some(publication) = history::get(store, summary.id).await? else {
                continue;
            };
            let visible = visible.clone();
            let read = move || read_stored(&visible_xml(&visible, &publication)?);
            if let Some(last) = off_thread(read).await??.pop() {
                return Ok(Some(last));
            }
        }
        Ok(None)
    }
}

fn visible_xml(visible: &VisiblePart, publication: &StoredPublication) -> Result<Vec<u8>> {
    visible.of_publication(publication.xml()?, publication.at)
}

/// Gives `None` if nothing of it is visible.
fn describe(visible: &VisiblePart, publication: StoredPublication) -> Result<Option<HistoryItem>> {
    let (mut xml, bytes) = if visible.is_everything() {
        start_and_size(&publication)?
    } else {
        let own = visible_xml(visible, &publication)?;
        if own.is_empty() {
            return Ok(None);
        }
        (String::from_utf8_lossy(&own).into(), own.len())
    };

    xml.truncate(xml.floor_char_boundary(SHOWN_BYTES));
    Ok(Some(HistoryItem {
        id: publication.id.0.to_string(),
        at: publication.at,
        scope: publication.scope,
        bytes,
        xml,
    }))
}

fn start_and_size(publication: &StoredPublication) -> Result<(String, usize)> {
    let start = publication.start_of_xml(SHOWN_BYTES)?;
    if let Some(text) = as_utf8(&start) {
        return Ok((text.to_owned(), publication.xml_bytes()?));
    }

    let text = as_it_was_read(&publication.xml()?)?;
    let bytes = text.len();
    Ok((text, bytes))
}

/// A publication in UTF-8 is shown as it was sent. Its start may end inside a character.
fn as_utf8(start: &[u8]) -> Option<&str> {
    let whole_characters = match str::from_utf8(start) {
        Err(error) if error.error_len().is_none() => &start[..error.valid_up_to()],
        _ => start,
    };
    let text = str::from_utf8(whole_characters).ok()?;
    (!text.contains('\0')).then_some(text)
}

/// Any other publication is shown as the XML reader read it.
fn as_it_was_read(body: &[u8]) -> Result<String> {
    let documents = read_stored(body)?;
    Ok(documents
        .iter()
        .map(|document| document.to_xml(document.root_element()))
        .collect())
}
