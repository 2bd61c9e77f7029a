//! Compiling the XPath expressions that users write.

use std::collections::BTreeMap;

use xsieve_filter::{Options, XPath};

use crate::{Error, Result};

/// `field` names the expression in the error.
pub(crate) fn compile(field: &str, text: &str, options: &Options) -> Result<XPath> {
    XPath::with_options(text, options).map_err(|error| Error::invalid_expression(field, error))
}

pub(crate) fn compile_optional(
    field: &str,
    text: Option<&str>,
    options: &Options,
) -> Result<Option<XPath>> {
    text.map(|text| compile(field, text, options)).transpose()
}

pub fn with_namespaces(options: &Options, namespaces: &BTreeMap<String, String>) -> Options {
    let mut options = options.clone();
    for (prefix, uri) in namespaces {
        options = options.namespace(prefix, uri);
    }
    options
}
