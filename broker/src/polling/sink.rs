//! Sources whose data goes somewhere other than a view.

use async_trait::async_trait;
use xsieve_engine::rules::admit_without_scope;
use xsieve_engine::{Error, Limits, Receipt, Result, Time, ViewSpec};
use xsieve_filter::Document;
use xsieve_store::tables::polls::PollLease;
use xsieve_store::tables::replies;
use xsieve_store::{Batch, off_thread};

use super::source::Publishable;
use crate::base::node::Node;

/// Takes a source's data in place of a view. The source keeps its lease, checkpoint and health.
#[async_trait]
pub trait Sink: Send + Sync {
    /// The data is fetched, read and refused as it would be for a view like this.
    fn as_view(&self) -> &ViewSpec;

    /// This is called before the source is polled, so that what it fills exists even while it fails.
    async fn prepare(&self) -> Result;

    /// Gives what the scope's last [`SinkInput::usual_root`] was.
    async fn usual_root(&self, scope: &str) -> Result<Option<String>>;

    /// If it has stored only a part, it gives what was wrong with the rest.
    async fn store(&self, input: SinkInput) -> Result<Option<Error>>;

    /// No more data will come for this scope, so what it has is no longer current.
    async fn retire(&self, scope: &str) -> Result;
}

pub struct SinkInput {
    pub scope: String,
    /// There are none if the source has no news.
    pub documents: Vec<Document>,
    /// This is the name of the root of data that had records. By it, an error reply is told from an
    /// empty snapshot.
    pub usual_root: Option<String>,
    /// Reading the data has left these doubts.
    pub warnings: Vec<String>,
    /// This must be in the same commit as the data.
    pub alongside: Batch,
}

/// Data whose `reply_key` has been seen is passed over.
pub(super) async fn store_in(
    sink: &dyn Sink,
    node: &Node,
    lease: &PollLease,
    data: Publishable,
    reply_key: Option<String>,
) -> Result<Option<Error>> {
    let now = node.now();
    let mut alongside = Batch::guarded(lease.still_held());
    if let Some(checkpoint) = &data.checkpoint {
        alongside.guard(lease.save_checkpoint(&checkpoint.0));
    }
    if let Some(key) = &reply_key {
        if replies::find(&node.store, key, now).await?.is_some() {
            return Ok(None);
        }
        replies::insert(&mut alongside, key, "", &Receipt::default(), now);
    }

    let input = SinkInput {
        scope: data.scope.clone(),
        documents: Vec::new(),
        usual_root: sink.usual_root(&data.scope).await?,
        warnings: Vec::new(),
        alongside,
    };
    let view = sink.as_view().clone();
    let limits = node.settings.limits.clone();
    let input = off_thread(move || read_into(input, data, &view, &limits, now)).await??;
    sink.store(input).await
}

fn read_into(
    mut input: SinkInput,
    data: Publishable,
    view: &ViewSpec,
    limits: &Limits,
    now: Time,
) -> Result<SinkInput> {
    if data.is_quiet {
        return Ok(input);
    }
    let conversion = data.conversion.as_deref();
    limits.check_size(data.xml.len(), conversion)?;
    input.documents = limits.read_documents(&data.xml, view.replace_illegal_characters)?;
    admit_without_scope(
        view,
        limits,
        &mut input.documents,
        conversion,
        &mut input.usual_root,
        now,
    )?;
    if let Some(conversion) = data.conversion {
        input.warnings = conversion.warnings;
    }
    Ok(input)
}
