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

        if self.is_anothers_and_stays(name, &asked, names_readers) {
            return Ok(());
        }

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

    /// A member can then apply a file of rules that also has their view.
    fn is_anothers_and_stays(&self, name: &str, asked: &ViewSpec, names_readers: bool) -> bool {
        let user = &self.caller.user;
        let Ok(view) = self.edit.known_view(user, name) else {
            return false;
        };
        if view.record.configured || self.edit.can_change(user, view) {
            return false;
        }
        let wanted = spec_for_put(asked.clone(), names_readers, Some(view.spec()));
        asked == view.spec() || wanted.is_ok_and(|wanted| wanted == *view.spec())
    }
}
