//! The editor's state during one request, and what its buttons do to it.

use serde_json::json;
use xsieve_broker::{
    Broker, Caller, Error, ErrorKind, SubscriptionId, SubscriptionInfo, SubscriptionSpec, ViewInfo,
    from_json,
};
use xsieve_formats::inspect::{Field, FieldType, Group};

use super::draft::SubscriptionDraft;
use crate::pages::builder::{Condition, Conditions};
use crate::pages::channels::create_feed;
use crate::pages::form::Form;
use crate::pages::records::SampledRecords;

pub(super) struct Editor {
    /// This is `None` for a new subscription.
    pub id: Option<SubscriptionId>,
    pub draft: SubscriptionDraft,
    /// This is `None` while XPath is typed instead.
    pub conditions: Option<Conditions>,
    /// The builder's rows while XPath is typed, finished or not, for a switch back.
    pub set_aside: Option<Conditions>,
    /// This is `None` if the subscription names a glob, or a view that does not exist.
    pub view: Option<ViewInfo>,
    pub records: SampledRecords,
    /// Someone who has no channel is offered a feed.
    pub wants_feed: bool,
    /// The label of a field whose comparison was replaced, as the one chosen does not suit it.
    unsuited_field: Option<String>,
}

impl Editor {
    pub async fn open(
        broker: &Broker,
        me: &Caller,
        id: Option<SubscriptionId>,
        draft: SubscriptionDraft,
    ) -> Result<Self, Error> {
        let name = draft.spec["view"].as_str().unwrap_or_default();
        let view = match broker.views.get(me, name).await {
            Ok(view) => Some(view),
            Err(error) if error.is(ErrorKind::NotFound) => None,
            Err(error) => return Err(error),
        };
        let size = SampledRecords::FOR_THE_BUILDER;
        let records = match &view {
            Some(view) => SampledRecords::load(broker, me, view, size).await?,
            None => SampledRecords::default(),
        };

        Ok(Self {
            id,
            draft,
            conditions: None,
            set_aside: None,
            view,
            records,
            wants_feed: id.is_none(),
            unsuited_field: None,
        })
    }

    /// The kind of record that the conditions are about, or else the view's first.
    pub fn group(&self) -> Option<&Group> {
        let groups = &self.records.groups;
        if let Some(conditions) = &self.conditions
            && let Some(chosen) = groups
                .iter()
                .find(|group| group.element == conditions.element)
        {
            return Some(chosen);
        }
        groups.first()
    }

    pub fn field(&self, path: &str) -> Option<&Field> {
        self.group()?.fields.iter().find(|field| field.path == path)
    }

    pub fn rows(&self) -> &[Condition] {
        match &self.conditions {
            Some(conditions) => &conditions.rows,
            None => &[],
        }
    }

    /// Reads what the form holds beside the subscription's own fields.
    pub fn read_form(&mut self, form: &Form) -> Result<(), Error> {
        self.wants_feed = form.has("new_feed") && !form.has("audience");
        if form.text("mode") != "builder" {
            self.set_aside = form.carried("set_aside")?;
            return Ok(());
        }

        // Another kind of record has other fields, so its conditions start anew.
        let element = form.text("element");
        if element != form.text("shown_element") {
            self.start_building(element);
            return Ok(());
        }

        self.conditions = Some(Conditions {
            element: element.into(),
            combine: form.text("combine").into(),
            rows: Vec::new(),
        });
        self.read_rows(form)
    }

    fn read_rows(&mut self, form: &Form) -> Result<(), Error> {
        let shown: Vec<Condition> = match form.carried("shown_rows")? {
            Some(rows) => rows,
            None => self.draft.last_conditions().unwrap_or_default().rows,
        };

        let sent = form.rows(["path", "comparison", "value", "level"]);
        for (number, [path, comparison, value, level]) in sent.into_iter().enumerate() {
            let field = self.field(path);
            // The data describes a row only when its field is chosen.
            let mut row = match (shown.get(number), field) {
                (Some(shown), _) if shown.path == path => shown.clone(),
                (_, Some(field)) => Condition::of(field),
                (_, None) => Condition::of_unknown_field(path),
            };
            if !row.choose(comparison, field) {
                self.unsuited_field = Some(row.label.clone());
            }

            row.value = value.into();
            row.level = level.into();
            row.critical = form.text(&format!("critical_{number}")).into();
            let window = form.text(&format!("window_{number}"));
            let variant = form.text(&format!("variant_{number}"));
            match shown.get(number) {
                Some(shown) if shown.comparison != row.comparison => row.start_anew_after(shown),
                _ => row.set_trend(window, variant),
            }
            self.conditions.get_or_insert_default().rows.push(row);
        }
        Ok(())
    }

    /// Starts conditions on a kind of record, with one row.
    pub fn start_building(&mut self, element: &str) {
        let groups = &self.records.groups;
        let chosen = groups.iter().find(|group| group.element == element);
        // Conditions name their element only where the view has several.
        let element = match chosen.or(groups.first()) {
            Some(group) if groups.len() > 1 => group.element.clone(),
            _ => String::new(),
        };

        self.conditions = Some(Conditions {
            element,
            combine: "all".into(),
            rows: Vec::new(),
        });
        self.add_row();
    }

    pub fn add_row(&mut self) {
        let Some(field) = self.group().and_then(most_interesting_field) else {
            return;
        };
        let row = Condition::of(field);
        self.conditions.get_or_insert_default().rows.push(row);
    }

    pub fn remove_row(&mut self, number: &str) {
        let rows = &mut self.conditions.get_or_insert_default().rows;
        if let Ok(number) = number.parse::<usize>()
            && number < rows.len()
        {
            rows.remove(number);
        }
    }

    pub fn switch_to_xpath(&mut self) {
        // Unfinished conditions leave the expression as it was.
        let _ = self.update_expressions();
        self.set_aside = self.conditions.take();
    }

    pub fn switch_to_builder(&mut self) {
        match self.set_aside.take().or(self.draft.last_conditions()) {
            Some(conditions) => self.conditions = Some(conditions),
            None => self.start_building(""),
        }
    }

    /// Brings the draft's condition in line with the builder's rows, or with the typed expression.
    pub fn update_expressions(&mut self) -> Result<(), Error> {
        let Some(conditions) = &self.conditions else {
            self.draft.drop_leftovers();
            return Ok(());
        };
        let Some(view) = &self.view else {
            let name = &self.draft.spec["view"];
            return Err(Error::not_found(format!("view {name}")));
        };
        self.draft.build(conditions, view)
    }

    pub async fn save(&mut self, broker: &Broker, me: &Caller) -> Result<SubscriptionInfo, Error> {
        if let Some(label) = &self.unsuited_field {
            let cause = format!("that comparison does not suit {label}; choose another");
            return Err(Error::invalid(cause));
        }
        self.update_expressions()?;
        self.draft.check_escalation()?;

        let mut draft = self.draft.clone();
        let mut new_feed = None;
        if self.wants_feed {
            let feed = create_feed(broker, me).await?;
            if let Some(channels) = draft.spec["channels"].as_array_mut() {
                channels.push(json!(feed));
            }
            new_feed = Some(feed);
        }

        let saved = save_draft(broker, me, self.id, draft).await;
        // The form offers the feed again, so this one would be left over.
        if saved.is_err()
            && let Some(feed) = new_feed
        {
            broker.channels.delete(me, feed).await?;
        }
        saved
    }
}

async fn save_draft(
    broker: &Broker,
    me: &Caller,
    id: Option<SubscriptionId>,
    draft: SubscriptionDraft,
) -> Result<SubscriptionInfo, Error> {
    let Some(id) = id else {
        let spec = from_json(draft.named_spec())?;
        return broker.subscriptions.create(me, spec).await;
    };
    let patch_for = move |current: &SubscriptionSpec| draft.patch_for(current);
    broker.subscriptions.revise(me, id, patch_for).await
}

/// A number with a fraction is most likely a measurement, where a whole one may be an id.
fn most_interesting_field(group: &Group) -> Option<&Field> {
    let fields = &group.fields;
    let measurement = fields.iter().find(|field| {
        field.kind != FieldType::Text && field.samples.iter().any(|sample| sample.contains('.'))
    });
    let number = fields.iter().find(|field| field.range.is_some());
    measurement.or(number).or(fields.first())
}
