//! The XML namespaces of the standards, and xsieve's own.

/// This is WS-BaseNotification.
pub(crate) const WSNT: &str = "http://docs.oasis-open.org/wsn/b-2";
/// This is WS-BrokeredNotification.
pub(crate) const BROKERED: &str = "http://docs.oasis-open.org/wsn/br-2";
/// This is WS-Addressing.
pub(crate) const WSA: &str = "http://www.w3.org/2005/08/addressing";
pub(crate) const WS_RESOURCE: &str = "http://docs.oasis-open.org/wsrf/r-2";
pub(crate) const BASE_FAULTS: &str = "http://docs.oasis-open.org/wsrf/bf-2";
pub(crate) const XML_SCHEMA: &str = "http://www.w3.org/2001/XMLSchema";
pub(crate) const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";
pub(crate) const XSIEVE: &str = "urn:xsieve";
