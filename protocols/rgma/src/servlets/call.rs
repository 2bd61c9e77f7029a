//! A call to a servlet, and its parameters.

use std::str::FromStr;

use xsieve_broker::{Error, Result, Span};

use crate::model::{ConsumerId, ProducerAddress, ProducerId};

pub struct Call {
    pub servlet: String,
    pub operation: String,
    /// These come from the URL and the body together.
    pub parameters: Vec<(String, String)>,
}

impl Call {
    /// Gives every value of a parameter that may be repeated.
    pub(super) fn all(&self, name: &str) -> Vec<&str> {
        let named = self.parameters.iter().filter(|(key, _)| key == name);
        named.map(|(_, value)| value.as_str()).collect()
    }

    /// A blank parameter counts as missing.
    pub(super) fn optional(&self, name: &str) -> Option<&str> {
        let (_, value) = self.parameters.iter().find(|(key, _)| key == name)?;
        let value = value.trim();
        if value.is_empty() { None } else { Some(value) }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.optional(name).is_some()
    }

    fn missing(&self, name: &str) -> Error {
        Error::invalid(format!("{} needs the parameter {name}", self.operation)).with_field(name)
    }

    pub(super) fn text(&self, name: &str) -> Result<&str> {
        self.optional(name).ok_or_else(|| self.missing(name))
    }

    fn parsed<T: FromStr>(&self, name: &str, what: &str) -> Result<T> {
        let text = self.text(name)?;
        text.to_lowercase().parse().map_err(|_| {
            Error::invalid(format!("{name} must be {what}, not {text:?}")).with_field(name)
        })
    }

    pub(super) fn number(&self, name: &str) -> Result<u32> {
        self.parsed(name, "a whole number")
    }

    pub(super) fn id(&self, name: &str) -> Result<i64> {
        self.parsed(name, "a whole number")
    }

    pub(super) fn producer_id(&self, name: &str) -> Result<ProducerId> {
        self.id(name).map(ProducerId)
    }

    pub(super) fn consumer_id(&self, name: &str) -> Result<ConsumerId> {
        self.id(name).map(ConsumerId)
    }

    pub(super) fn flag(&self, name: &str) -> Result<bool> {
        self.parsed(name, "true or false")
    }

    pub(super) fn seconds(&self, name: &str) -> Result<Option<Span>> {
        if !self.has(name) {
            return Ok(None);
        }
        let seconds = self.number(name)?;
        Ok(Some(Span::seconds(seconds.into())))
    }

    /// Each address is written `id URL`.
    pub(super) fn addresses(&self, name: &str) -> Result<Vec<ProducerAddress>> {
        let mut addresses = Vec::new();
        for text in self.all(name) {
            if text.trim().is_empty() {
                continue;
            }
            let Some(address) = read_address(text) else {
                let message = format!("{name} is an id, a space and a URL, not {text:?}");
                return Err(Error::invalid(message).with_field(name));
            };
            addresses.push(address);
        }
        Ok(addresses)
    }

    pub(super) fn unknown_operation(&self) -> Error {
        Error::not_found(format!("operation {} of {}", self.operation, self.servlet))
    }
}

fn read_address(text: &str) -> Option<ProducerAddress> {
    let (id, url) = text.trim().split_once(' ')?;
    Some(ProducerAddress {
        id: ProducerId(id.parse().ok()?),
        url: url.trim().into(),
    })
}
