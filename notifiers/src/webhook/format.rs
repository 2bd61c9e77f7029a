//! The formats of a webhook, and what each is like.

use crate::{Choice, Layout};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Xsieve,
    Slack,
    Mattermost,
    Ntfy,
    /// This is the payload that Alertmanager sends to its own webhooks.
    Alertmanager,
    /// This is what Alertmanager itself takes.
    AlertmanagerApi,
    PagerDuty,
    Teams,
    Telegram,
    Matrix,
    Discord,
}

pub(super) const NAMES: &[&str] = &[
    "xsieve",
    "slack",
    "mattermost",
    "ntfy",
    "alertmanager",
    "alertmanager-api",
    "pagerduty",
    "teams",
    "telegram",
    "matrix",
    "discord",
];

pub(super) const CHOICES: &[Choice] = &[
    Choice::usual("Webhook"),
    Choice::of_format("slack", "Slack"),
    Choice::of_format("mattermost", "Mattermost"),
    Choice::of_format("teams", "Microsoft Teams"),
    Choice::of_format("telegram", "Telegram"),
    Choice::of_format("matrix", "Matrix"),
    Choice::of_format("discord", "Discord"),
    Choice::of_format("ntfy", "ntfy"),
    Choice::of_format("pagerduty", "PagerDuty"),
    Choice::of_format("alertmanager-api", "Alertmanager"),
    Choice::of_format("alertmanager", "Webhook in Alertmanager's format"),
];

impl Format {
    pub fn named(name: &str) -> Self {
        match name {
            "slack" => Self::Slack,
            "mattermost" => Self::Mattermost,
            "ntfy" => Self::Ntfy,
            "alertmanager" => Self::Alertmanager,
            "alertmanager-api" => Self::AlertmanagerApi,
            "pagerduty" => Self::PagerDuty,
            "teams" => Self::Teams,
            "telegram" => Self::Telegram,
            "matrix" => Self::Matrix,
            "discord" => Self::Discord,
            _ => Self::Xsieve,
        }
    }

    pub fn layout(self) -> Layout {
        match self {
            Self::Xsieve | Self::AlertmanagerApi | Self::PagerDuty => Layout::Transitions,
            Self::Alertmanager => Layout::Groups,
            Self::Slack
            | Self::Mattermost
            | Self::Ntfy
            | Self::Teams
            | Self::Telegram
            | Self::Matrix
            | Self::Discord => Layout::ForPeople,
        }
    }

    /// Whether a channel's token goes into the header `Authorization`.
    pub fn has_bearer_token(self) -> bool {
        matches!(
            self,
            Self::Xsieve | Self::Ntfy | Self::Alertmanager | Self::AlertmanagerApi | Self::Matrix
        )
    }

    /// Whether the service answers 429 in the normal course of a storm, which must then not use up
    /// a report's retries.
    pub fn has_rate_limit(self) -> bool {
        matches!(
            self,
            Self::PagerDuty | Self::Teams | Self::Telegram | Self::Matrix | Self::Discord
        )
    }
}
