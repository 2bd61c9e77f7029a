//! Keeping files from leaving a shift with nobody to tell.

use std::collections::BTreeSet;

use xsieve_engine::catalog::{Catalog, Owner};
use xsieve_engine::{Error, Result, TeamId, UserId};

use super::Applier;

/// Each member here has turns in which the team's alerts would reach nobody.
pub(super) struct Gaps(BTreeSet<(TeamId, UserId)>);

impl Gaps {
    pub fn in_catalog(catalog: &Catalog) -> Self {
        let mut gaps = BTreeSet::new();
        for team in catalog.teams.values() {
            let unreachable = catalog.unreachable_members(team);
            if !unreachable.is_empty() && catalog.subscription_with_duty(team).is_some() {
                gaps.extend(unreachable.into_iter().map(|user| (team.id, user)));
            }
        }
        Self(gaps)
    }
}

impl Applier<'_, '_> {
    pub(super) fn refuse_gaps_from_pruning(&self, former: &Gaps) -> Result {
        let present = Gaps::in_catalog(self.edit);
        let Some(&gap) = present.0.difference(&former.0).next() else {
            return Ok(());
        };
        let (team, user) = self.names_in(gap);
        Err(Error::conflict(format!(
            "pruning would leave {user}, who takes turns for {team}, with no channel that can be told"
        )))
    }

    pub(super) fn warn_of_gaps(&mut self) {
        let Gaps(mut gaps) = Gaps::in_catalog(self.edit);
        gaps.retain(|(team, _)| self.defined.contains_key(&team.0));
        for gap in gaps {
            let (team, user) = self.names_in(gap);
            let warning =
                format!("{user} takes turns for {team}, and has no channel that can be told");
            self.warnings.push(warning);
        }
    }

    fn names_in(&self, (team, user): (TeamId, UserId)) -> (&str, &str) {
        let team = self.edit.name_of(Owner::Team(team));
        (team, self.edit.name_of(Owner::User(user)))
    }
}
