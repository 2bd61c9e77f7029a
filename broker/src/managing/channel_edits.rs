//! Checking and saving a channel, whether a request or a file defines it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use xsieve_engine::catalog::{Catalog, Channel, Entity, Owner};
use xsieve_engine::deliveries::DeliveryKind;
use xsieve_engine::{ChannelId, ChannelSpec, Error, Result, Role, Span, check_line, ids, require};
use xsieve_notifiers::{Capabilities, Reach};

use crate::base::caller::Caller;
use crate::base::channel_kinds::{ChannelKinds, destination_of};
use crate::base::node::Node;
use crate::base::queueing::{enqueue_account_email, try_afresh};
use crate::base::throttle::Throttle;
use crate::editing::Edit;

pub(super) const SITE_ADDRESS_STAYS: &str = "the site gives you this address, so it stays; you can \
    disable it, and add a channel of your own";

// These limit what strangers can be sent.
const CONFIRMATIONS_BY_USER: Throttle = Throttle {
    most_uses: 10,
    within: Span::hours(1),
    refusal: "too many confirmation messages were asked for; try again later",
};
const CONFIRMATIONS_TO_ADDRESS: Throttle = Throttle {
    most_uses: 3,
    within: Span::hours(24),
    ..CONFIRMATIONS_BY_USER
};

/// A channel's settings, in their usual form, once they have passed every check.
#[derive(Clone)]
pub(crate) struct CheckedChannel {
    pub spec: ChannelSpec,
    /// Its address gets no reports until it is confirmed. See [`count_confirmation`].
    pub must_confirm: bool,
    owner: Owner,
    reach: Reach,
    /// This has the id and the address of the channel that it replaces.
    former: Option<(ChannelId, String)>,
}

impl CheckedChannel {
    /// Where `spec` hides a secret, it keeps that of `before`.
    pub fn new(
        catalog: &Catalog,
        kinds: &ChannelKinds,
        caller: &Caller,
        owner: Owner,
        before: Option<&Channel>,
        spec: ChannelSpec,
    ) -> Result<Self> {
        let blank = ChannelSpec::default();
        let former = before.map_or(&blank, |before| &before.spec);
        let mut spec = spec.with_secrets_of(former)?;
        if before.is_some() {
            require(
                spec.kind == former.kind,
                "a channel's kind cannot change; make a new channel",
            )?;
            require(
                spec.team == former.team,
                "a channel's team cannot change; make a new channel",
            )?;
        }

        // A channel whose address has been withdrawn can still be disabled or renamed.
        if before.is_none() || spec.address != former.address || spec.format != former.format {
            let user = match owner {
                Owner::User(user) => user,
                Owner::Team(_) => caller.id(),
            };
            // An address of the configuration must be theirs to use, and brings its own format.
            let configured = kinds.configured_address(catalog, user, &spec);
            if let Some(configured) = configured.map_err(|cause| cause.with_field("address"))? {
                spec.format = Some(configured.format.into());
            }
        }
        let reach = check(kinds, &mut spec)?;

        let has_new_address = before.is_none() || spec.address != former.address;
        let is_site_address = before.is_some_and(|before| before.is_site_address);
        require(!(has_new_address && is_site_address), SITE_ADDRESS_STAYS)?;
        Ok(Self {
            spec,
            must_confirm: has_new_address
                && reach == Reach::Personal
                && caller.role() != Role::Admin,
            owner,
            reach,
            former: before.map(|before| (before.id, before.spec.address.clone())),
        })
    }

    pub fn save(self, edit: &mut Edit<'_>) -> Result<ChannelId> {
        let mut channel = self.channel_to_change(edit)?;
        if self.former.is_none() || channel.spec.address != self.spec.address {
            channel.verified = !self.must_confirm;
            channel.confirmed = false;
        }
        if !self.spec.disabled {
            channel.disabled_because = None;
        }
        if channel.secret.is_none() {
            channel.secret = new_secret(self.reach);
        }
        channel.spec = self.spec;
        channel.hears_acknowledgements = edit.kinds.hears_acknowledgements(&channel);
        channel.keeps_incidents = edit.kinds.keeps_incidents(&channel);

        // A corrected address should not wait for the retry that the wrong one earned.
        let id = channel.id;
        try_afresh(&mut edit.batch, id, edit.now);
        if self.must_confirm {
            enqueue_account_email(
                edit.node,
                &mut edit.batch,
                &channel,
                DeliveryKind::Confirmation,
            );
        }
        edit.put(Entity::Channel(channel))?;
        Ok(id)
    }

    fn channel_to_change(&self, edit: &Edit<'_>) -> Result<Channel> {
        let Some((id, address)) = &self.former else {
            return Ok(Channel {
                id: ChannelId(edit.new_id()),
                owner: self.owner,
                created_at: edit.now,
                ..Channel::default()
            });
        };
        let channel = edit.channels.get(id).ok_or_else(|| id.not_found())?;
        if channel.spec.address != *address {
            return Err(Error::conflict(
                "the channel's address was changed meanwhile",
            ));
        }
        Ok(Channel::clone(channel))
    }
}

/// This must come before a confirmation is queued.
pub(crate) async fn count_confirmation(node: &Node, caller: &Caller, address: &str) -> Result {
    let by_user = format!("confirm by {}", caller.id());
    let to_address = format!("confirm {}", address.to_lowercase());
    CONFIRMATIONS_BY_USER.count(node, &by_user).await?;
    CONFIRMATIONS_TO_ADDRESS.count(node, &to_address).await
}

/// It also brings the address into its usual form.
fn check(kinds: &ChannelKinds, spec: &mut ChannelSpec) -> Result<Reach> {
    let carrier = kinds.require(&spec.kind)?;
    let capabilities = carrier.capabilities();
    if spec.address.trim().is_empty()
        && let Some(usual) = carrier.usual_address(spec.format.as_deref().unwrap_or_default())
    {
        spec.address = usual.into();
    }
    check_line("address", Some(spec.address.trim()), 2000)?;
    check_line("name", spec.name.as_deref(), 200)?;
    spec.address = carrier
        .check(&spec.address)
        .map_err(|cause| Error::invalid_field("address", &cause).with_source(cause))?;

    if let Some(format) = &spec.format {
        check_format(&capabilities, format)?;
    }
    carrier.check_settings(&destination_of(spec))?;
    if let Some(items) = spec.max_items {
        let most = match capabilities.reach {
            Reach::Callback | Reach::Action => 1_000_000,
            Reach::Personal | Reach::Fetched => 1000,
        };
        require(
            (1..=most).contains(&items),
            format!("max_items must be from 1 to {most}"),
        )?;
    }
    Ok(capabilities.reach)
}

pub(super) fn new_secret(reach: Reach) -> Option<String> {
    match reach {
        Reach::Personal | Reach::Action => None,
        Reach::Callback => {
            let key: [u8; 32] = rand::random();
            Some(format!("whsec_{}", BASE64_STANDARD.encode(key)))
        }
        Reach::Fetched => Some(ids::secret()),
    }
}

fn check_format(capabilities: &Capabilities, format: &str) -> Result {
    if capabilities.formats.contains(&format) {
        return Ok(());
    }
    let known = match capabilities.formats {
        [] => "has no formats".into(),
        formats => format!("has these formats: {}", formats.join(", ")),
    };
    let cause = format!("a channel of the kind {} {known}", capabilities.kind);
    Err(Error::invalid_field("format", cause))
}
