//! Trying the expressions that files change on the present data, as the editor does.

use xsieve_engine::SubscriptionId;
use xsieve_engine::catalog::Catalog;

use super::ThingChange;
use crate::base::caller::Caller;
use crate::editing::{Thing, ThingKind};
use crate::queries::{Draft, Previews};

/// Each of them reads its view's data.
const MOST_TRIED: usize = 20;

pub(super) struct Trial {
    title: String,
    view: String,
    draft: Draft,
}

impl Trial {
    pub fn of_all(catalog: &Catalog, changes: &[ThingChange]) -> Vec<Self> {
        // The present data says nothing of the fields that a view is about to get.
        let is_changing = |view: &str| {
            let mut changes = changes.iter();
            changes.any(|change| change.kind == ThingKind::View && change.name == view)
        };
        changes
            .iter()
            .filter_map(|change| Self::of(catalog, change))
            .filter(|trial| !is_changing(&trial.view))
            .take(MOST_TRIED)
            .collect()
    }

    fn of(catalog: &Catalog, change: &ThingChange) -> Option<Self> {
        let mut fields = change.fields.iter().map(|field| field.field.as_str());
        fields.find(|name| ["view", "xpath", "critical_when"].contains(name))?;
        let spec = catalog
            .subscriptions
            .get(&SubscriptionId(change.id))?
            .to_spec();
        Some(Self {
            title: Thing::find(catalog, change.id)?.title(),
            view: spec.view,
            draft: Draft {
                xpath: spec.xpath,
                namespaces: spec.namespaces,
                strict: spec.strict,
                scopes: spec.scopes,
                critical_when: spec.critical_when,
                ..Draft::default()
            },
        })
    }

    /// What cannot be previewed, such as a pattern or a glob of views, gets no warning.
    pub async fn warnings(self, previews: &Previews, caller: &Caller) -> Vec<String> {
        let Ok(preview) = previews.preview(caller, &self.view, self.draft).await else {
            return Vec::new();
        };
        let mistakes = preview.likely_mistakes.iter();
        mistakes
            .map(|mistake| format!("{}: {mistake}", self.title))
            .collect()
    }
}
