//! Passwords: a right one costs nothing, and guessing is limited.

use futures_util::future::join_all;
use serde_json::json;
use xsieve_broker::{Broker, ErrorKind};
use xsieve_store::sql;

use crate::world::World;

const PASSWORD: &str = "a long password";

async fn world_with_ada() -> World {
    let world = World::new(json!({})).await;
    let (ada, _) = world.add_user("ada").await;
    let accounts = &world.broker.accounts;
    let change = accounts.change_password(&ada, String::new(), PASSWORD.into());
    change.await.unwrap();
    world
}

/// Tries a password for Ada as HTTP Basic does, and returns the kind of the refusal, if any.
async fn refusal(broker: &Broker, password: &str, client: &str) -> Option<ErrorKind> {
    let outcome = broker.sessions.authenticate_login("ada", password, client);
    outcome.await.err().map(|error| error.kind())
}

async fn guess(broker: &Broker, times: usize, client: &str) {
    for _ in 0..times {
        let refusal = refusal(broker, "a guess", client).await;
        assert_eq!(refusal, Some(ErrorKind::Unauthenticated));
    }
}

/// Neither database writes through a view that has `DISTINCT`.
async fn make_throttles_read_only(world: &World) {
    let store = world.broker.node.store();
    let rename = sql!("ALTER TABLE throttles RENAME TO kept");
    store.write(rename).await.unwrap();
    let replace = sql!("CREATE VIEW throttles AS SELECT DISTINCT key, until FROM kept");
    store.write(replace).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn right_passwords_at_once_all_get_in_and_write_nothing() {
    let world = world_with_ada().await;
    make_throttles_read_only(&world).await;

    let logins = (0..25).map(|_| refusal(&world.broker, PASSWORD, "here"));
    assert_eq!(join_all(logins).await, [None; 25]);
}

#[tokio::test(flavor = "multi_thread")]
async fn only_ten_of_many_guesses_at_once_are_answered() {
    let world = world_with_ada().await;
    let broker = &world.broker;

    let refusals = join_all((0..40).map(|_| refusal(broker, "a guess", "there"))).await;
    let count = |kind| {
        refusals
            .iter()
            .filter(|&&found| found == Some(kind))
            .count()
    };
    assert_eq!(count(ErrorKind::Unauthenticated), 10);
    assert_eq!(count(ErrorKind::Throttled), 30);

    let throttled = Some(ErrorKind::Throttled);
    assert_eq!(refusal(broker, PASSWORD, "there").await, throttled);
    assert_eq!(refusal(broker, PASSWORD, "here").await, None);

    world.advance("10m");
    assert_eq!(refusal(broker, PASSWORD, "there").await, None);
}

#[tokio::test]
async fn a_right_password_forgives_the_mistakes_from_its_address() {
    let world = world_with_ada().await;
    guess(&world.broker, 9, "here").await;
    assert_eq!(refusal(&world.broker, PASSWORD, "here").await, None);
    guess(&world.broker, 9, "here").await;
}

#[tokio::test]
async fn a_password_that_was_reset_works_at_once_and_has_its_own_limit() {
    let world = world_with_ada().await;
    let broker = &world.broker;
    guess(broker, 10, "here").await;
    let throttled = Some(ErrorKind::Throttled);
    assert_eq!(refusal(broker, PASSWORD, "here").await, throttled);

    let link = broker.invitations.reset_link_for("ada").await.unwrap();
    let (_, secret) = link.url.rsplit_once('/').unwrap();
    let new = "another long password";
    let reset = broker.accounts.reset_password(secret, new.into());
    reset.await.unwrap();
    assert_eq!(refusal(broker, new, "here").await, None);

    guess(broker, 10, "here").await;
    assert_eq!(refusal(broker, new, "here").await, throttled);
}

#[tokio::test]
async fn nobody_gets_in_while_a_guess_cannot_be_counted() {
    let world = world_with_ada().await;
    let broker = &world.broker;
    make_throttles_read_only(&world).await;

    let failure = refusal(broker, "a guess", "there").await;
    assert_eq!(failure, Some(ErrorKind::Store));
    assert_eq!(refusal(broker, PASSWORD, "there").await, failure);

    let store = broker.node.store();
    store.write(sql!("DROP VIEW throttles")).await.unwrap();
    let mend = sql!("ALTER TABLE kept RENAME TO throttles");
    store.write(mend).await.unwrap();

    guess(broker, 9, "there").await;
    let eleventh = refusal(broker, PASSWORD, "there").await;
    assert_eq!(eleventh, Some(ErrorKind::Throttled));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn guesses_at_two_nodes_count_together() {
    let world = world_with_ada().await;
    let second = world.open_broker().await.unwrap();
    guess(&world.broker, 5, "there").await;
    guess(&second, 5, "there").await;

    for broker in [&world.broker, &second] {
        let refusal = refusal(broker, PASSWORD, "there").await;
        assert_eq!(refusal, Some(ErrorKind::Throttled));
    }
}
