//! How a reply in JSON says that it is one page of several.

use xsieve_filter::Document;

/// Gives the address in `@odata.nextLink` or `Members@odata.nextLink`, as OData and Redfish write it.
pub fn next_page(doc: &Document) -> Option<String> {
    let root = doc.root_element();
    if doc.local_name(root) != "json" {
        return None;
    }
    let names_a_link = |name| doc.string_value(name).ends_with("@odata.nextLink");
    let link = doc
        .elements_in(root)
        .find(|&field| doc.attributes_of(field).any(names_a_link))?;
    let address = doc.string_value(link).trim().to_owned();
    (!address.is_empty()).then_some(address)
}
