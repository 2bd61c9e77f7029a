//! Trying the subscription that stands in the editor on a view's data and history.

use serde::Serialize;
use serde_json::Value;
use xsieve_broker::{Backtest, Broker, Caller, Draft, Error, Patch, Preview, from_json};

use super::state::Editor;
use crate::problem::Problem;

/// The fields of a subscription that decide what it matches.
const TRIED_FIELDS: [&str; 8] = [
    "xpath",
    "namespaces",
    "strict",
    "scopes",
    "key",
    "clear",
    "message",
    "for",
];

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum PreviewOutcome {
    Matches {
        preview: Preview,
        backtest: Backtest,
    },
    /// Something is still to be filled in.
    Unfinished { hint: String },
    /// What was typed is wrong.
    Faulty {
        fault: String,
        place: Option<FaultPlace>,
    },
}

/// The expression at fault, cut where the fault is.
#[derive(Serialize)]
pub(super) struct FaultPlace {
    before: String,
    after: String,
}

pub(super) async fn preview(broker: &Broker, me: &Caller, editor: &mut Editor) -> PreviewOutcome {
    let error = match try_on_view(broker, me, editor).await {
        Ok(outcome) => return outcome,
        Err(error) => error,
    };
    if editor.conditions.is_some() {
        return PreviewOutcome::Unfinished {
            hint: Problem::from(error).in_words(),
        };
    }
    PreviewOutcome::Faulty {
        place: place_of_fault(&editor.draft.spec, &error),
        fault: Problem::from(error).in_words(),
    }
}

async fn try_on_view(
    broker: &Broker,
    me: &Caller,
    editor: &mut Editor,
) -> Result<PreviewOutcome, Error> {
    editor.update_expressions()?;
    let Some(view) = &editor.view else {
        let hint = "A preview needs one view that exists.".into();
        return Ok(PreviewOutcome::Unfinished { hint });
    };

    let tried = tried_part(&editor.draft.named_spec())?;
    let (preview, backtest) = tokio::try_join!(
        broker.previews.preview(me, &view.name, tried.clone()),
        broker.previews.backtest(me, &view.name, tried)
    )?;
    Ok(PreviewOutcome::Matches { preview, backtest })
}

fn tried_part(spec: &Value) -> Result<Draft, Error> {
    let mut fields = Patch::new();
    for name in TRIED_FIELDS {
        if !spec[name].is_null() {
            fields.insert(name.into(), spec[name].clone());
        }
    }
    from_json(fields.into())
}

fn place_of_fault(spec: &Value, error: &Error) -> Option<FaultPlace> {
    let expression = spec[error.field()?].as_str()?;
    let characters_before = error.position()?.column?.saturating_sub(1);
    Some(FaultPlace {
        before: expression.chars().take(characters_before).collect(),
        after: expression.chars().skip(characters_before).collect(),
    })
}
