//! R-GMA's own interfaces: the servlets of 2002, and those of gLite 6. Both answer in gLite's XML.

mod datagrid;
mod glite;
mod glite_schema;
mod reply;

use std::str::FromStr;

use reply::ServletFault;
pub(crate) use reply::Tuples;
use xsieve_broker::{Caller, Error, ErrorKind, Result, Span};

use crate::Rgma;
use crate::access::Asker;
use crate::consumers::ServletConsumer;
use crate::registry::{Offered, Producer, ProducerAddress};
use crate::sql::parse_insert;

type ServletReply<T = Tuples> = Result<T, ServletFault>;

pub struct Call {
    pub servlet: String,
    pub operation: String,
    /// From the URL and the body together.
    pub parameters: Vec<(String, String)>,
}

/// An error as R-GMA's clients expect it, for a call that did not get as far as a servlet.
pub fn refusal(error: Error) -> String {
    ServletFault::Failed(error).write(None)
}

/// A call, and who makes it.
struct ServletSession<'s> {
    rgma: &'s Rgma,
    caller: &'s Caller,
    asker: Asker,
    call: &'s Call,
}

impl Rgma {
    /// Errors too are replies.
    pub async fn serve_call(&self, caller: &Caller, call: &Call) -> String {
        let error_name = datagrid::error_name(call);
        let reply = async {
            let session = ServletSession {
                rgma: self,
                caller,
                asker: self.asker(Some(caller)).await?,
                call,
            };
            if error_name.is_some() {
                session.datagrid().await
            } else {
                session.glite().await
            }
        };
        reply
            .await
            .map_or_else(|fault| fault.write(error_name), |tuples| tuples.write())
    }
}

impl Call {
    fn all<'c>(&'c self, name: &'c str) -> impl Iterator<Item = &'c str> {
        self.parameters
            .iter()
            .filter(move |own| own.0 == name)
            .map(|own| own.1.as_str())
    }

    /// A blank one counts as missing.
    fn optional(&self, name: &str) -> Option<&str> {
        self.parameters
            .iter()
            .find(|own| own.0 == name)
            .map(|own| own.1.trim())
            .filter(|value| !value.is_empty())
    }

    fn text(&self, name: &str) -> Result<&str> {
        self.optional(name)
            .ok_or_else(|| Error::invalid(format!("{} needs the parameter {name}", self.operation)))
    }

    fn parsed<T: FromStr>(&self, name: &str, what: &str) -> Result<T> {
        let text = self.text(name)?;
        text.to_lowercase()
            .parse()
            .map_err(|_| Error::invalid(format!("{name} must be {what}, not {text:?}")))
    }

    fn number(&self, name: &str) -> Result<u32> {
        self.parsed(name, "a whole number")
    }

    fn id(&self, name: &str) -> Result<i64> {
        self.parsed(name, "a whole number")
    }

    fn flag(&self, name: &str) -> Result<bool> {
        self.parsed(name, "true or false")
    }

    fn seconds(&self, name: &str) -> Result<Option<Span>> {
        self.optional(name)
            .map(|_| {
                self.number(name)
                    .map(|seconds| Span::seconds(seconds.into()))
            })
            .transpose()
    }

    /// Each is written `id URL`.
    fn endpoints(&self, name: &str) -> Result<Vec<ProducerAddress>> {
        let read = |text: &str| {
            let endpoint = text.trim().split_once(' ').and_then(|(id, url)| {
                Some(ProducerAddress {
                    id: id.parse().ok()?,
                    url: url.trim().into(),
                })
            });
            endpoint.ok_or_else(|| {
                Error::invalid(format!("{name} is an id, a space and a URL, not {text:?}"))
            })
        };
        self.all(name)
            .filter(|text| !text.trim().is_empty())
            .map(read)
            .collect()
    }

    fn unknown(&self) -> ServletFault {
        Error::not_found(format!("operation {} of {}", self.operation, self.servlet)).into()
    }
}

impl ServletSession<'_> {
    async fn producer(&self, parameter: &str) -> ServletReply<Producer> {
        match self
            .rgma
            .own_producer(&self.asker, self.call.id(parameter)?)
            .await
        {
            Ok(producer) if producer.closed_at.is_none() => Ok(producer),
            Ok(_) => Err(ServletFault::UnknownResource),
            Err(error) if error.is(ErrorKind::NotFound) => Err(ServletFault::UnknownResource),
            Err(error) => Err(error.into()),
        }
    }

    async fn consumer(&self, parameter: &str) -> ServletReply<ServletConsumer> {
        self.rgma
            .consumer(self.caller, self.call.id(parameter)?)
            .await?
            .ok_or(ServletFault::UnknownResource)
    }

    async fn renew(&self, producer: &Producer) -> Result {
        self.rgma
            .broker
            .store()
            .write(producer.sign_of_life(self.rgma.broker.now()))
            .await
    }

    async fn insert(&self, producer: &Producer) -> ServletReply {
        self.call.text("insert")?;
        let statements: Vec<String> = self.call.all("insert").map(String::from).collect();
        let parse = move || {
            statements
                .iter()
                .map(|text| Offered::of_values(parse_insert(text)?))
                .collect::<Result<_>>()
        };
        let offers = xsieve_broker::off_thread(parse).await??;
        self.rgma
            .publish(&self.asker, producer, offers, self.call.seconds("lrpSec")?)
            .await?;
        Ok(Tuples::ok())
    }

    /// The address of one of a server's servlets; with no server, of this one's.
    fn servlet_url(&self, server: Option<&str>, servlet: &str) -> String {
        match server.unwrap_or(&self.rgma.broker.settings().public_url) {
            whole if whole.contains("/R-GMA/") => whole.into(),
            base => format!("{base}/R-GMA/{servlet}"),
        }
    }
}

impl ServletConsumer {
    fn tuples(&mut self, most: usize) -> Tuples {
        let (rows, names) = (self.pop(most), Some(self.columns.clone()));
        let tuples = Tuples {
            rows,
            names,
            is_partial: self.is_partial,
            ..Tuples::default()
        };
        tuples.warned(&std::mem::take(&mut self.warnings))
    }
}
