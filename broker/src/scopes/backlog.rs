//! Spreading out a large commit, a few thousand rows at a time, with other writers in between.

use std::sync::Arc;

use xsieve_engine::Result;
use xsieve_store::tables::backlog::{self, PieceId};
use xsieve_store::{Batch, off_thread};

use crate::base::node::Node;

/// Each piece is written by whoever deletes it, so nodes that meet here do no harm.
pub(super) async fn spread_out(node: &Arc<Node>, view: &str, scope: &str) -> Result {
    let start = PieceId::default();
    let mut next = prepare_piece(node, view, scope, start).await?;
    while let Some((id, batch)) = next {
        // The following piece is unpacked while this one is written.
        let writing = node.store.try_write(batch);
        let unpacking = prepare_piece(node, view, scope, id);
        let (is_written, following) = tokio::try_join!(writing, unpacking)?;
        node.wakeups.reporter.notify_one();

        next = if is_written {
            following
        } else {
            prepare_piece(node, view, scope, start).await?
        };
    }
    Ok(())
}

async fn prepare_piece(
    node: &Arc<Node>,
    view: &str,
    scope: &str,
    after: PieceId,
) -> Result<Option<(PieceId, Batch)>> {
    let Some(piece) = backlog::next(&node.store, view, scope, after).await? else {
        return Ok(None);
    };
    let id = piece.id;
    let view = view.to_owned();
    let scope = scope.to_owned();
    let now = node.now();
    let batch = off_thread(move || piece.spread_out(&view, &scope, now)).await??;
    Ok(Some((id, batch)))
}
