//! A call with its caller, and the steps that both interfaces take.

use xsieve_broker::{Caller, ErrorKind, Result, off_thread};

use super::call::Call;
use super::reply::{ServletFault, ServletReply, Tuples};
use crate::access::Asker;
use crate::admission::OfferedRows;
use crate::model::{Producer, ServletConsumer};
use crate::service::Rgma;
use crate::sql::parse_insert;

#[derive(Clone, Copy)]
pub(super) struct ServletSession<'s> {
    pub rgma: &'s Rgma,
    pub caller: &'s Caller,
    pub asker: &'s Asker,
    pub call: &'s Call,
}

impl ServletSession<'_> {
    /// Finds the caller's producer that `connectionId` names, even if it is closed.
    pub async fn find_producer(self) -> Result<Option<Producer>> {
        let id = self.call.producer_id("connectionId")?;
        match self.rgma.own_producer(self.asker, id).await {
            Ok(producer) => Ok(Some(producer)),
            Err(error) if error.is(ErrorKind::NotFound) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub async fn consumer(self, parameter: &str) -> ServletReply<ServletConsumer> {
        let id = self.call.consumer_id(parameter)?;
        let consumer = self.rgma.consumer(self.caller, id).await?;
        consumer.ok_or(ServletFault::UnknownResource)
    }

    /// Stores the rows of all the call's `insert` parameters, or none.
    pub async fn insert(self, producer: &Producer) -> ServletReply {
        // At least the first statement must be there.
        self.call.text("insert")?;
        let statements: Vec<String> = self
            .call
            .all("insert")
            .into_iter()
            .map(String::from)
            .collect();
        let offers = off_thread(move || read_inserts(&statements)).await??;

        let keep_latest = self.call.seconds("lrpSec")?;
        self.rgma
            .publish(self.asker, producer, offers, keep_latest)
            .await?;
        Ok(Tuples::ok())
    }

    /// Gives the address of a servlet on a server, or on this one. A registered address is not
    /// parsed and written anew, because clients compare it as text with the one that they gave.
    pub fn servlet_url(self, server: Option<&str>, servlet: &str) -> String {
        let settings = self.rgma.broker.node.settings();
        let server = server.unwrap_or(&settings.public_url);
        if server.contains("/R-GMA/") {
            server.into()
        } else {
            format!("{server}/R-GMA/{servlet}")
        }
    }
}

fn read_inserts(statements: &[String]) -> Result<Vec<OfferedRows>> {
    let mut offers = Vec::new();
    for statement in statements {
        offers.push(OfferedRows::of_insert(parse_insert(statement)?)?);
    }
    Ok(offers)
}
