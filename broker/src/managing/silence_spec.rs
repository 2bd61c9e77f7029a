//! A silence as people give it, and the silence that comes of that.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, EventSelector, HostList, Owner, Recurrence, Silence};
use xsieve_engine::{
    Error, Result, Schedule, SilenceId, Span, SubscriptionId, Time, Zone, check_line, require,
    require_setting,
};

use crate::base::caller::Caller;

const LONGEST_KEY: usize = 4096;

/// All that is given must fit; with nothing given, all the owner's alerts are silenced.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SilenceSpec {
    /// The command line and `xsieve apply` know it by this.
    pub name: Option<String>,
    pub subscription: Option<SubscriptionId>,
    /// A name or a glob, as are `scope` and `key`.
    pub view: Option<String>,
    pub scope: Option<String>,
    pub key: Option<String>,
    /// Hosts' names, ranges and globs, such as `r1n[05-06],login*`. A host is silenced in every view.
    pub host: Option<String>,
    /// An XPath that must be true of the alert's record, within its event.
    pub xpath: Option<String>,
    /// Silence everybody's subscriptions. This is for an administrator, or for the owner of `view`.
    pub everyone: bool,
    /// Silence this team's subscriptions instead of one's own.
    pub team: Option<String>,
    /// Now, by default.
    pub starts_at: Option<Time>,
    pub ends_at: Option<Time>,
    /// Instead of `ends_at`. With `schedule`, it is the length of each window.
    #[serde(rename = "for", skip_serializing_if = "Option::is_none")]
    pub lasting: Option<Span>,
    /// A window opens at each of these times, from `starts_at` until any `ends_at`.
    pub schedule: Option<Schedule>,
    /// The zone of `schedule`. By default it is that of your profile.
    pub timezone: Option<Zone>,
    pub comment: Option<String>,
}

impl SilenceSpec {
    pub(crate) fn of(catalog: &Catalog, silence: &Silence) -> Self {
        let team = match silence.owner {
            Owner::Team(_) => Some(catalog.name_of(silence.owner).into()),
            Owner::User(_) => None,
        };
        let recurrence = silence.recurrence.as_ref();
        Self {
            name: silence.name.clone(),
            subscription: silence.subscription,
            view: silence.view.clone(),
            scope: silence.scope.clone(),
            key: silence.key.clone(),
            host: silence.host.clone().map(String::from),
            xpath: silence.xpath.clone().map(String::from),
            team,
            everyone: silence.is_for_everyone,
            starts_at: Some(silence.starts_at),
            ends_at: silence.ends_at,
            lasting: recurrence.map(|recurrence| recurrence.lasting),
            schedule: recurrence.map(|recurrence| recurrence.schedule.clone()),
            timezone: recurrence.map(|recurrence| recurrence.zone.clone()),
            comment: silence.comment.clone(),
        }
    }

    /// Fails unless it is sound, and the caller may make it.
    pub(crate) fn into_silence(
        self,
        catalog: &Catalog,
        caller: &Caller,
        id: SilenceId,
        now: Time,
    ) -> Result<Silence> {
        let owner = self.owner(catalog, caller)?;
        self.into_silence_of(owner, catalog, caller, id, now)
    }

    /// Does the same for a caller who is known to act for the owner.
    pub(crate) fn into_silence_of(
        self,
        owner: Owner,
        catalog: &Catalog,
        caller: &Caller,
        id: SilenceId,
        now: Time,
    ) -> Result<Silence> {
        self.check_lengths()?;
        let recurrence = self.recurrence(caller)?;
        let starts_at = self.starts_at.unwrap_or(now);
        let ends_at = match (self.lasting, self.ends_at) {
            (_, ends_at) if recurrence.is_some() => ends_at,
            (Some(lasting), _) => Some(starts_at + lasting),
            (None, Some(ends_at)) => Some(ends_at),
            (None, None) => {
                return Err(Error::invalid(
                    "a silence needs an end: give `for` or `ends_at`",
                ));
            }
        };
        require(
            ends_at.is_none_or(|end| end > starts_at.max(now)),
            "a silence must end after it starts, and in the future",
        )?;

        let xpath = self
            .xpath
            .map(|text| EventSelector::new(&text, &catalog.limits));
        Ok(Silence {
            id,
            name: self.name,
            owner,
            is_for_everyone: self.everyone,
            subscription: self.subscription,
            view: self.view,
            scope: self.scope,
            key: self.key,
            host: self.host.map(HostList::try_from).transpose()?,
            xpath: xpath.transpose()?,
            starts_at,
            ends_at,
            recurrence,
            comment: self.comment,
            created_by: caller.name().into(),
            group: None,
        })
    }

    fn check_lengths(&self) -> Result {
        check_line("name", self.name.as_deref(), 200)?;
        check_line("view", self.view.as_deref(), 1000)?;
        check_line("scope", self.scope.as_deref(), 1000)?;
        check_line("host", self.host.as_deref(), LONGEST_KEY)?;
        check_line("comment", self.comment.as_deref(), 1000)?;
        let key = self.key.as_deref().unwrap_or_default();
        require(key.len() <= LONGEST_KEY, "key is too long")
    }

    pub(crate) fn owner(&self, catalog: &Catalog, caller: &Caller) -> Result<Owner> {
        if self.everyone {
            require_setting(
                "everyone",
                self.subscription.is_none() && self.team.is_none(),
                "a silence for everyone names no subscription and no team",
            )?;
            if !catalog.can_silence_everyone(&caller.user, self.view.as_deref()) {
                return Err(Error::forbidden(
                    "only an administrator can silence everyone, or a view's owner with `view` set \
                     to its name",
                ));
            }
        }
        match self.subscription {
            Some(id) => Ok(catalog
                .known_subscription(caller.id(), id)?
                .owner_of_alerts_for(caller.id())),
            None => catalog.acting_as(caller.id(), self.team.as_deref()),
        }
    }

    fn recurrence(&self, caller: &Caller) -> Result<Option<Recurrence>> {
        let Some(schedule) = self.schedule.clone() else {
            require_setting(
                "timezone",
                self.timezone.is_none(),
                "timezone applies only to a silence with a schedule",
            )?;
            return Ok(None);
        };
        let Some(lasting) = self.lasting.filter(|&lasting| lasting >= Span::minutes(1)) else {
            return Err(Error::invalid_setting(
                "for",
                "a silence with a schedule needs `for`, the length of each window, of 1m or more",
            ));
        };
        let zone = self
            .timezone
            .as_ref()
            .unwrap_or(&caller.user.profile.timezone)
            .clone();
        zone.check()
            .map_err(|cause| Error::invalid_setting("timezone", &cause))?;
        Ok(Some(Recurrence {
            schedule,
            lasting,
            zone,
        }))
    }
}
