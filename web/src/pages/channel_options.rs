//! What a subscription can be told on, as its pages offer and name it.

use serde::Serialize;
use xsieve_broker::{Broker, Caller, ChannelId, Error, TeamInfo};

use super::paging::unpaged;

const DUTIES: [(ChannelId, &str); 2] = [
    (ChannelId::ON_CALL, "whoever is on call"),
    (ChannelId::NEXT_ON_CALL, "the next one on call"),
];

#[derive(Serialize)]
pub(super) struct ChannelOption {
    id: ChannelId,
    label: String,
    verified: bool,
    disabled: bool,
}

/// The user's channels and their teams', and the two duties if one of those has a rotation.
pub(super) async fn channel_options(
    broker: &Broker,
    me: &Caller,
    teams: &[TeamInfo],
) -> Result<Vec<ChannelOption>, Error> {
    let mut options = Vec::new();
    for channel in broker.channels.list(me, &unpaged()).await?.items {
        if channel.reserved {
            continue;
        }
        let label = match &channel.spec.team {
            Some(team) => format!("{} (team {team})", channel.label),
            None => channel.label,
        };
        options.push(ChannelOption {
            id: channel.id,
            label,
            verified: channel.verified,
            disabled: channel.spec.disabled,
        });
    }
    if teams.iter().any(|team| team.rotation.is_some()) {
        for (id, label) in DUTIES {
            options.push(ChannelOption {
                id,
                label: label.into(),
                verified: true,
                disabled: false,
            });
        }
    }
    Ok(options)
}
