//! Keeping subscriptions for owners whole, and what each person has chosen of them.

use xsieve_engine::catalog::{Choice, Entity, Owner, Subscription, User};
use xsieve_engine::{
    ChannelId, Error, Result, SubscriptionId, SubscriptionSpec, UserId, require, require_setting,
};

use super::Edit;
use crate::base::caller::Caller;

impl Edit<'_> {
    pub(super) fn check_audience(&self, caller: &Caller, spec: &SubscriptionSpec) -> Result {
        let name = &spec.view;
        let view = self.known_view(&caller.user, name)?;
        if !self.can_change(&caller.user, view) {
            return Err(Error::forbidden(format!(
                "only an administrator or the owner of the view {name:?} can subscribe \
                    everybody to it"
            )));
        }
        let refusal =
            format!("the view {name:?} has no belongs_to, so its records have no owners to tell");
        require_setting("audience", view.has_owners(), &refusal)
    }

    /// Whoever made a view of that name next could otherwise write to everybody in its words.
    pub fn check_tells_no_owners(&self, view: &str) -> Result {
        let mut all = self.subscriptions_for_owners();
        match all.find(|subscription| subscription.policy().view == view) {
            Some(subscription) => Err(Error::conflict(format!(
                "the subscription {:?} tells the owners of this view's records; delete it first",
                subscription.name()
            ))),
            None => Ok(()),
        }
    }

    /// Other people rely on these, so they must not go with their author.
    pub fn pass_on_subscriptions_for_owners(&mut self, author: UserId, heir: UserId) -> Result {
        let authors = [Owner::User(author)];
        for subscription in self.subscriptions_where(authors, Subscription::is_for_owners) {
            let mut record = subscription.to_record();
            record.owner = Owner::User(heir);
            self.put_regardless_of_quotas(Entity::Subscription(Box::new(record)))?;
        }
        Ok(())
    }

    pub fn put_choice(
        &mut self,
        user: UserId,
        subscription: SubscriptionId,
        choice: Choice,
    ) -> Result {
        require(
            self.known_subscription(user, subscription)?.is_for_owners(),
            "this subscription is not for all owners, so change the subscription itself",
        )?;
        let mut user = User::clone(self.user(user)?);
        if choice.channels != user.choice_of(subscription).channels {
            for &channel in choice.channels.iter().flatten() {
                self.check_chosen_channel(user.id, channel)?;
            }
        }
        user.choices.insert(subscription, choice);
        user.choices.retain(|id, choice| {
            self.subscriptions.contains_key(id) && *choice != Choice::default()
        });
        self.put(Entity::User(user))
    }

    fn check_chosen_channel(&self, user: UserId, id: ChannelId) -> Result {
        let channel = self.own_channel(user, id)?;
        if channel.is_for_consumer() || channel.user().is_none() {
            return Err(id.not_found());
        }
        let kind = channel.spec.kind.as_str();
        let refusal = format!(
            "somebody else can change this subscription, so it cannot use a channel of the \
                kind {kind}"
        );
        require_setting(
            "channels",
            !self.kinds.by_permission().contains(&kind),
            &refusal,
        )
    }
}
