//! Finding the next page of a reply.

use reqwest::header::{HeaderMap, LINK};
use xsieve_broker::{Error, Limits, Result};
use xsieve_filter::{Node, XPath};
use xsieve_formats::{next_page, text};

/// Where a reply gives the address of its next page.
#[derive(Clone)]
pub enum NextPage {
    /// It is in the header `Link`, or in OData's `nextLink`.
    Usual,
    At(Box<XPath>),
    /// Only the first page is wanted.
    Nowhere,
}

impl NextPage {
    /// Gives the address as the page wrote it, which may be relative.
    pub(super) fn address(
        &self,
        headers: &HeaderMap,
        xml: &[u8],
        limits: &Limits,
    ) -> Result<Option<String>> {
        let reader = limits.publication_reader(true);
        let last_document = || reader.documents(xml).last().transpose();
        match self {
            Self::Nowhere => Ok(None),
            Self::Usual => {
                // Most replies have no pages, and are spared being parsed for this.
                if memchr::memmem::find(xml, b"@odata.nextLink").is_none() {
                    return Ok(in_link_header(headers));
                }
                let in_body = last_document()?.as_ref().and_then(next_page);
                Ok(in_body.or_else(|| in_link_header(headers)))
            }
            Self::At(xpath) => {
                let Some(doc) = last_document()? else {
                    return Ok(None);
                };
                // A mistyped path would find no link, and the first page would pass for all.
                let root = doc.local_name(doc.root_element());
                if xpath
                    .root_names()
                    .is_some_and(|names| !names.contains(&root))
                {
                    return Err(Error::invalid(format!(
                        "next can find nothing, as the root is <{root}>"
                    )));
                }
                let address = xpath.on(&doc).string(Node::ROOT);
                let address =
                    address.map_err(|_| Error::invalid("next exceeds its step budget"))?;
                Ok(Some(address.trim().to_owned()).filter(|address| !address.is_empty()))
            }
        }
    }
}

/// The header lists links as `<address>; rel="next last"`. An address may hold commas and
/// semicolons, but no angle bracket.
fn in_link_header(headers: &HeaderMap) -> Option<String> {
    for header in headers.get_all(LINK) {
        let header = text::lossy(header.as_bytes());
        let mut links = header.split('<').filter_map(|link| link.split_once('>'));
        let next = links.find(|(_, parameters)| parameters.split([';', ',']).any(says_next));
        if let Some((address, _)) = next {
            return Some(address.trim().into());
        }
    }
    None
}

fn says_next(parameter: &str) -> bool {
    let (name, value) = parameter.split_once('=').unwrap_or_default();
    let mut relations = value.split(['"', ' ']);
    name.trim().eq_ignore_ascii_case("rel")
        && relations.any(|relation| relation.eq_ignore_ascii_case("next"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_link_is_found_among_others() {
        for (header, next) in [
            (
                r#"<a>; rel="prev", <b?x=1,2;3>; rel="next""#,
                Some("b?x=1,2;3"),
            ),
            (r#"<b>;REL=Next, <c>; rel=last"#, Some("b")),
            (r#"<b>; title="x"; rel="last next""#, Some("b")),
            (r#"<b>; title="next"; rel="next-archive""#, None),
            ("rel=next", None),
        ] {
            let headers = HeaderMap::from_iter([(LINK, header.parse().unwrap())]);
            assert_eq!(in_link_header(&headers).as_deref(), next, "{header}");
        }
    }
}
