//! `[[view]]`.

use xsieve_engine::{Result, Role, ViewSpec, from_json};

use super::{Applier, read_nulls};
use crate::editing::ThingKind;
use crate::managing::{editable_view, spec_for_put};
use crate::site_files::entries::Entry;

impl Applier<'_, '_> {
    pub(super) fn put_view(&mut self, entry: &Entry<'_>) -> Result {
        let name = entry.name()?;
        self.claim(entry, ThingKind::View, None, name)?;
        let mut fields = entry.fields_without(&["name"]);
        let names_readers = fields.contains_key("readers");
        read_nulls(ThingKind::View, &mut fields);
        let asked: ViewSpec = from_json(fields.into())?;

        let mut view = None;
        if self.edit.views.contains_key(name) {
            view = Some(editable_view(self.edit, self.caller, name)?.clone());
        } else {
            self.caller.require(Role::Publisher)?;
        }
        let view = match view {
            // Its recipe must not bring back what its owner has taken away.
            Some(view) if *view.spec() == asked => view,
            _ => {
                let spec =
                    spec_for_put(asked, names_readers, view.as_ref().map(|view| view.spec()))?;
                self.edit.put_view(name, spec, Some(self.caller))?
            }
        };
        self.note_defined(entry, view.record.id.0);
        Ok(())
    }
}
