//! A view's recent publications: its message log.

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_filter::Document;

use super::{Caller, Page, Paging};
use crate::rules::read_stored;
use crate::store::codec::decompress;
use crate::store::{Row, sql};
use crate::{Broker, Result, Time};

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

fn text_of(body: &[u8]) -> Result<String> {
    match str::from_utf8(body)
        .ok()
        .filter(|text| !text.contains('\0'))
    {
        Some(text) => Ok(text.into()),
        None => Ok(read_stored(body)?
            .iter()
            .map(|doc| doc.to_xml(doc.root_element()))
            .collect()),
    }
}

impl Broker {
    /// Newest first, 50 at most at a time. A snapshot that repeats the one before is not kept.
    pub async fn history(
        &self,
        caller: &Caller,
        view: &str,
        paging: &Paging,
    ) -> Result<Page<HistoryItem>> {
        self.catalog().await?.readable_view(&caller.0, view)?;
        let paging = Paging {
            limit: Some(paging.limit().min(MOST_ITEMS)),
            ..paging.clone()
        };
        let before = paging.cursor::<i64>()?.map(|id| sql!("AND id < ?", id));
        let list = sql!("SELECT id FROM history WHERE view = ?", view)
            .then_if(before)
            .then_if(paging.like("scope"));
        let ids = self
            .store
            .all(
                list.then(sql!("ORDER BY id DESC LIMIT ?", paging.limit() + 1)),
                |row| row.number(0),
            )
            .await?;
        let (Page { items: ids, next }, mut items) = (paging.take(ids, |id| *id), Vec::new());
        for id in ids {
            let read = move |row: Row| {
                let mut xml = text_of(&decompress(&row.bytes(2)?)?)?;
                let bytes = xml.len();
                xml.truncate(xml.floor_char_boundary(SHOWN_BYTES));
                Result::<_>::Ok(HistoryItem {
                    id: id.to_string(),
                    at: row.time(0)?,
                    scope: row.text(1)?,
                    bytes,
                    xml,
                })
            };
            let row = self
                .store
                .row(sql!("SELECT at, scope, body FROM history WHERE id = ?", id))
                .await?;
            items.extend(crate::off_thread(move || row.map(read).transpose()).await??);
        }
        Ok(Page { items, next })
    }

    /// The last document of the last publication that is kept.
    pub async fn last_document(&self, caller: &Caller, view: &str) -> Result<Option<Document>> {
        self.catalog().await?.readable_view(&caller.0, view)?;
        let row = self
            .store
            .row(sql!(
                "SELECT body FROM history WHERE view = ? ORDER BY at DESC, id DESC LIMIT 1",
                view
            ))
            .await?;
        let read = move || {
            row.map_or(Ok(None), |row| {
                Ok(read_stored(&decompress(&row.bytes(0)?)?)?.pop())
            })
        };
        crate::off_thread(read).await?
    }
}
