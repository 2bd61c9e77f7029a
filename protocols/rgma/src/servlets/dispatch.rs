//! Passing a call to the interface that it belongs to.

use futures_util::future::BoxFuture;
use xsieve_broker::Caller;

use super::call::Call;
use super::reply::ServletReply;
use super::session::ServletSession;
use super::{datagrid, glite};
use crate::service::Rgma;

impl Rgma {
    /// An error becomes a reply too. The future is boxed, so that its code is compiled here and
    /// not in each crate that calls it.
    pub fn serve_call<'a>(&'a self, caller: &'a Caller, call: &'a Call) -> BoxFuture<'a, String> {
        Box::pin(async move {
            match self.reply_to(caller, call).await {
                Ok(tuples) => tuples.to_xml(),
                Err(fault) => fault.into_xml(datagrid::error_name(call)),
            }
        })
    }

    async fn reply_to(&self, caller: &Caller, call: &Call) -> ServletReply {
        let session = ServletSession {
            rgma: self,
            caller,
            asker: &self.asker(Some(caller)).await?,
            call,
        };
        if datagrid::error_name(call).is_some() {
            datagrid::serve(session).await
        } else {
            glite::serve(session).await
        }
    }
}
