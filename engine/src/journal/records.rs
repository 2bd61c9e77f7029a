//! A key's last record in update mode, as the journal and the table `records` have it.

use serde::{Deserialize, Serialize};

use super::{Decision, JournalWriter};
use crate::codec::{
    Form, append_binary, as_bytes, form_of, read_binary, read_json, restart_binary,
};
use crate::rules::{Key, StoredRecord};
use crate::{Result, Time};

#[derive(Debug, Serialize, Deserialize)]
pub struct RecordRow<'a> {
    pub key: Option<&'a str>,
    /// If the start of the event is stored apart, this is its digest.
    pub header: Option<&'a str>,
    /// This is for [`read_record_body`].
    #[serde(serialize_with = "as_bytes")]
    pub body: &'a [u8],
}

#[derive(Serialize, Deserialize)]
struct RecordBody<'a> {
    depth: usize,
    at: Time,
    /// This is the event, after any header.
    text: &'a str,
}

/// `header` is the text that the row's header stands for, or empty.
pub fn read_record_body(key: Key, header: &str, body: &[u8]) -> Result<StoredRecord> {
    let body: RecordBody<'_> = match form_of(body)? {
        Form::Json(json) => return read_json(json),
        Form::Binary(binary) => read_binary(binary)?,
    };
    Ok(StoredRecord {
        key,
        event: [header, body.text].concat(),
        depth: body.depth,
        at: body.at,
    })
}

/// The start of some records' events, which is stored apart from them.
#[derive(Clone, Copy)]
pub struct SharedHeader<'a> {
    pub digest: &'a str,
    pub length: usize,
}

impl JournalWriter {
    /// The record's event must start with the header, if there is one.
    pub fn add_record(&mut self, record: &StoredRecord, header: Option<SharedHeader<'_>>) {
        let header_length = header.map_or(0, |header| header.length);
        let fields = RecordBody {
            depth: record.depth,
            at: record.at,
            text: &record.event[header_length..],
        };
        let mut body = std::mem::take(&mut self.scratch);
        restart_binary(&mut body);
        append_binary(&fields, &mut body);

        self.add(&Decision::Record(RecordRow {
            key: record.key.as_deref(),
            header: header.map(|header| header.digest),
            body: &body,
        }));
        self.scratch = body;
    }
}
