//! What a subscription may be, as far as that can be told without knowing whose it is.

use super::{SeverityRule, SubscriptionKind, SubscriptionSpec, is_glob};
use crate::xpaths::{compile, compile_optional};
use crate::{Limits, Result, Span, check_line, require, require_setting};

const MOST_ESCALATION_LEVELS: usize = 10;
const MOST_CHANNELS: usize = 1000;
const MOST_BUILDER_BYTES: usize = 32 << 10;

pub fn check_options(spec: &SubscriptionSpec, limits: &Limits) -> Result {
    require(!spec.name.trim().is_empty(), "a subscription needs a name")?;
    if spec.pattern.is_some() {
        check_fields_of_pattern(spec)?;
    } else {
        check_fields_of_xpath(spec)?;
    }
    if spec.audience.is_some() {
        check_fields_for_owners(spec)?;
    }
    check_lines(spec)?;
    check_expressions(spec, limits)?;
    check_telling(spec)?;

    if let Some(builder) = &spec.builder {
        let bytes = builder.to_string().len();
        require(bytes <= MOST_BUILDER_BYTES, "builder is larger than 32 KiB")?;
    }
    Ok(())
}

fn check_fields_of_xpath(spec: &SubscriptionSpec) -> Result {
    require(
        spec.kind != SubscriptionKind::Pattern,
        "a subscription of the kind pattern needs pattern",
    )?;
    require(
        !spec.view.is_empty(),
        "a subscription needs view and xpath, or pattern",
    )
}

fn check_fields_of_pattern(spec: &SubscriptionSpec) -> Result {
    let fields_of_xpath = [
        ("view", !spec.view.is_empty()),
        ("xpath", !spec.xpath.is_empty()),
        ("scopes", spec.scopes.is_some()),
        ("key", spec.key.is_some()),
        ("watch", spec.watch.is_some()),
        ("clear", spec.clear.is_some()),
        ("for", spec.lasting.is_some()),
        ("flapping", spec.flapping.is_some()),
        ("escalate", !spec.escalate.is_empty()),
        ("unless", spec.unless.is_some()),
    ];
    for (field, is_set) in fields_of_xpath {
        require(!is_set, format!("{field} does not apply to a pattern"))?;
    }
    Ok(())
}

fn check_fields_for_owners(spec: &SubscriptionSpec) -> Result {
    const THEIR_CHANNELS: &str = "each person is told on their own channels";
    const THEIR_FREQUENCY: &str = "each person is told at their own frequency";
    const ALONE: &str = "it sees each record alone";

    let refused = [
        ("channels", !spec.channels.is_empty(), THEIR_CHANNELS),
        ("escalate", !spec.escalate.is_empty(), THEIR_CHANNELS),
        ("interval", spec.interval.is_some(), THEIR_FREQUENCY),
        ("schedule", spec.schedule.is_some(), THEIR_FREQUENCY),
        ("pattern", spec.pattern.is_some(), ALONE),
        ("unless", spec.unless.is_some(), ALONE),
        (
            "team",
            spec.team.is_some(),
            "whoever may change its view looks after it",
        ),
    ];
    for (field, is_set, reason) in refused {
        require(
            !is_set,
            format!("{field} does not apply to a subscription for owners, as {reason}"),
        )?;
    }
    require(
        !is_glob(&spec.view),
        "a subscription for owners needs the name of one view, not a glob",
    )
}

fn check_lines(spec: &SubscriptionSpec) -> Result {
    check_line("name", Some(&spec.name), 200)?;
    check_line("view", Some(&spec.view), 128)?;
    check_line("scopes", spec.scopes.as_deref(), 255)?;
    check_line("message", spec.message.as_deref(), 1000)?;
    check_runbook(spec.runbook.as_deref())
}

/// Pages and emails link to it, so it must not be able to run anything.
fn check_runbook(runbook: Option<&str>) -> Result {
    check_line("runbook", runbook, 500)?;
    let is_web_link = |link: &str| {
        let rest = link
            .strip_prefix("https://")
            .or(link.strip_prefix("http://"));
        rest.is_some_and(|rest| !rest.is_empty() && !rest.contains(char::is_whitespace))
    };
    require_setting(
        "runbook",
        runbook.is_none_or(is_web_link),
        "runbook must be a link that starts with https:// or http://, and has no spaces",
    )
}

fn check_expressions(spec: &SubscriptionSpec, limits: &Limits) -> Result {
    let options = spec.options(&limits.options());
    let over_time = options.clone().functions_of_time(true);
    if spec.pattern.is_none() {
        compile("xpath", &spec.xpath, &over_time)?;
    }
    compile_optional("key", spec.key.as_deref(), &options)?;
    compile_optional("watch", spec.watch.as_deref(), &over_time)?;
    compile_optional("clear", spec.clear.as_deref(), &over_time)?;
    compile_optional("critical_when", spec.critical_when.as_deref(), &over_time)?;
    if let Some(severity) = &spec.severity {
        SeverityRule::new(severity, &over_time)?;
    }
    Ok(())
}

/// Checks the options that say who is told, and when.
fn check_telling(spec: &SubscriptionSpec) -> Result {
    if let Some(remind_after) = spec.remind_after {
        require(
            remind_after >= Span::seconds(1),
            "remind_after must be at least 1s; null means never",
        )?;
    }
    if let Some(flapping) = spec.flapping {
        require(flapping.changes >= 3, "flapping.changes must be at least 3")?;
    }
    require(
        spec.escalate.is_sorted_by_key(|level| level.after),
        "escalate: list the levels in the order of their times",
    )?;
    require(
        spec.escalate.len() <= MOST_ESCALATION_LEVELS
            && spec.all_channels().count() <= MOST_CHANNELS,
        "there may be 10 levels of escalation, and 1000 channels",
    )?;
    require(
        !spec.list_open || spec.schedule.is_some(),
        "list_open needs a schedule",
    )
}
