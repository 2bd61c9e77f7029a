//! Namespace declarations, and the binding of names to them.

use super::XML_NAMESPACE;
use super::builder::Builder;
use super::error::{Fault, Parsed};
use super::node::{Binding, BindingId, Kind, NodeId, Slot, Span};
use super::tag::SameName;

/// Each name is looked up along the declarations in scope, so their number is bounded.
const MAX_BINDINGS_IN_SCOPE: u32 = 1024;
const XMLNS_NAMESPACE: &str = "http://www.w3.org/2000/xmlns/";

impl Builder<'_> {
    /// Turns `xmlns` attributes into bindings, binds the remaining names, and returns the element's
    /// scope.
    pub fn resolve_namespaces(&mut self, element: NodeId, outer: BindingId) -> Parsed<BindingId> {
        let scope = self.take_declarations(element, outer)?;
        self.bind_names(element, scope)?;
        Ok(scope)
    }

    /// Replaces the `xmlns` attributes with bindings, and moves the other attributes up.
    fn take_declarations(&mut self, element: NodeId, mut scope: BindingId) -> Parsed<BindingId> {
        let mut kept_end = element.next();
        for attribute in self.doc.attributes_so_far(element) {
            let slot = *self.doc.slot(attribute);
            if let Some(prefix) = self.declared_prefix(&slot) {
                scope = self
                    .bind(prefix, slot.value, scope)
                    .map_err(|fault| fault.shifted(self.offset_in_tag(element, &slot)))?;
            } else {
                let end = kept_end.next();
                *self.doc.slot_mut(kept_end) = Slot { end, ..slot };
                kept_end = end;
            }
        }
        self.doc.truncate(kept_end);
        Ok(scope)
    }

    /// Returns the prefix that an attribute declares, if any. That of `xmlns` itself is empty.
    fn declared_prefix(&self, attribute: &Slot) -> Option<Span> {
        let name = self.doc.span(attribute.name());
        if name == "xmlns" {
            return Some(Span::default());
        }
        let prefix = name.strip_prefix("xmlns:")?;
        Some(Span {
            start: attribute.name_start + "xmlns:".len() as u32,
            len: prefix.len() as u32,
        })
    }

    /// Gives the element and its prefixed attributes their namespaces.
    fn bind_names(&mut self, element: NodeId, scope: BindingId) -> Parsed {
        let mut prefixed_attributes = 0;
        for id in element.until(self.doc.end()) {
            let slot = *self.doc.slot(id);
            let is_attribute = slot.kind == Kind::Attribute;
            // The default namespace does not apply to attributes.
            if is_attribute && !slot.has_prefix {
                continue;
            }

            let doc = &*self.doc;
            let prefix = doc.prefix(&slot);
            let binding = doc
                .chain(scope)
                .find(|&binding| doc.span(doc.binding(binding).prefix) == prefix);
            if binding.is_none() && !prefix.is_empty() {
                let cause =
                    format!("the prefix `{prefix}` is not declared; add xmlns:{prefix}=\"…\"");
                return Err(Fault::new(self.offset_in_tag(element, &slot), cause));
            }
            self.doc
                .set_namespace(id, binding.unwrap_or(BindingId::NONE));

            if is_attribute {
                prefixed_attributes += 1;
                if self.doc.is_xml_id(id) {
                    self.doc.register_id(slot.value, element);
                }
            }
        }

        if prefixed_attributes > 1 {
            self.refuse_repeated_attributes(element, SameName::Resolved)?;
        }
        Ok(())
    }

    /// Adds a declaration inside the scope `outer`, and returns the new scope.
    fn bind(&mut self, prefix: Span, uri: Span, outer: BindingId) -> Parsed<BindingId> {
        match (self.doc.span(prefix), self.doc.span(uri)) {
            ("xml", XML_NAMESPACE) => return Ok(outer),
            ("xml" | "xmlns", _) | (_, XML_NAMESPACE | XMLNS_NAMESPACE) => {
                let cause = "the prefixes `xml` and `xmlns` and their namespaces are reserved";
                return Err(Fault::new(0, cause));
            }
            (name, "") if !name.is_empty() => {
                let cause = format!("the prefix `{name}` is bound to an empty namespace");
                return Err(Fault::new(0, cause));
            }
            _ => {}
        }

        let depth = self.doc.binding(outer).depth + 1;
        if depth > MAX_BINDINGS_IN_SCOPE {
            let cause = format!(
                "more than the limit of {MAX_BINDINGS_IN_SCOPE} namespace declarations are in scope"
            );
            return Err(Fault::new(0, cause));
        }

        let id = BindingId::new(self.doc.bindings.len());
        self.doc.bindings.push(Binding {
            prefix,
            uri,
            outer,
            depth,
        });
        Ok(id)
    }
}
