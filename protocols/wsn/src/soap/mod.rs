//! SOAP 1.1 and 1.2, with WS-Addressing: reading and writing envelopes, references and faults.

mod element;
mod envelope;
mod fault;
mod header;
mod reference;
mod version;

pub(crate) use element::Element;
pub(crate) use envelope::Envelope;
pub(crate) use fault::{Fault, FaultName};
pub(crate) use header::Header;
pub(crate) use reference::{Reference, without_login, write_reference};
pub(crate) use version::Version;
