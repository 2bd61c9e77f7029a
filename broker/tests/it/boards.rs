//! What a board shows, and for how long its link works.

use serde_json::{Value, json};
use xsieve_broker::{AckRequest, Board, Caller, ErrorKind, Paging, TokenId};
use xsieve_testkit::{assert_contains, spec};

use crate::data::loads_of;
use crate::world::World;

struct Link {
    id: TokenId,
    secret: String,
}

impl World {
    async fn add_board(&self, user: &Caller, fields: Value) -> Link {
        let made = self.broker.board_links.create(user, spec(fields)).await;
        let made = made.unwrap();
        let url = made.url.unwrap();
        Link {
            id: made.id,
            secret: url.rsplit('/').next().unwrap().into(),
        }
    }

    async fn board(&self, link: &Link) -> Board {
        self.broker.board_reader.read(&link.secret).await.unwrap()
    }

    async fn works(&self, link: &Link) -> bool {
        let Err(refusal) = self.broker.board_reader.read(&link.secret).await else {
            return true;
        };
        assert_eq!(refusal.kind(), ErrorKind::NotFound);
        false
    }

    async fn board_names(&self, user: &Caller) -> Vec<String> {
        let page = self.broker.board_links.list(user, &Paging::default()).await;
        let boards = page.unwrap().items.into_iter();
        boards.map(|board| board.name).collect()
    }

    async fn acknowledge_oldest(&self) {
        let oldest = self.alerts().await[0].id;
        let request = AckRequest::default();
        let acknowledging = self
            .broker
            .acknowledgements
            .set(&self.admin, oldest, Some(&request));
        acknowledging.await.unwrap();
    }
}

#[tokio::test]
async fn a_board_has_present_values_and_puts_what_wants_attention_first() {
    let mut world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    let link = world.add_board(&world.admin, json!({"name": "Hall"})).await;
    world.publish("a=6 b=6 c=6 d=6 e=6").await;
    world.acknowledge_oldest().await;
    world.silence(json!({"key": "d", "for": "1h"})).await;
    world.restart_after("1m").await;
    world.publish("a=7 b=8 c=9 d=10 e=1").await;

    let board = world.board(&link).await;
    let shown: Vec<String> = board
        .alerts
        .iter()
        .map(|alert| format!("{}={}", alert.key.as_ref().unwrap(), alert.values[0].value))
        .collect();
    assert_eq!(shown, ["c=9", "b=8", "d=10", "a=7"]);
    assert_eq!((board.open, board.unacknowledged), (4, 3));
}

#[tokio::test]
async fn a_board_counts_the_alerts_for_which_it_has_no_room() {
    let world = World::new(json!({})).await;
    world.subscribe(json!({})).await;
    let link = world.add_board(&world.admin, json!({"name": "Hall"})).await;
    world.publish(&loads_of("h", 510, 9)).await;
    world.acknowledge_oldest().await;

    let board = world.board(&link).await;
    assert_eq!((board.open, board.counts[0].open), (510, 510));
    assert_eq!(board.alerts.len(), 500);
    assert!(board.alerts.iter().all(|alert| !alert.acknowledged));
}

#[tokio::test]
async fn a_board_has_every_warning_but_names_no_channel() {
    let world = World::new(json!({"stale_after": "5m"})).await;
    let link = world.add_board(&world.admin, json!({"name": "Hall"})).await;
    assert!(!world.board(&link).await.has_subscriptions);

    world.subscribe(json!({})).await;
    world.publish("a=1").await;
    assert!(world.board(&link).await.warnings.is_empty());

    world.subscribe(json!({"name": "Another"})).await;
    world.after("6m").await;
    let warnings = world.board(&link).await.warnings;
    assert_contains(&warnings[0].text, "no data since");
    assert_eq!((warnings.len(), warnings[0].others), (1, 1));

    world.publish("a=1").await;
    world.change_channel(json!({"disabled": true})).await;
    assert_eq!(
        world.board(&link).await.warnings[0].text,
        "It may not tell of every alert. Sign in to see why."
    );
}

#[tokio::test]
async fn a_board_shows_no_more_than_its_maker_and_its_team_may_see() {
    let world = World::new(json!({})).await;
    let (ada, channel) = world.add_user("ada").await;
    world.put_team(&["admin", "ada"]).await;
    world.subscribe(json!({"name": "The admin's"})).await;
    world
        .subscribe(json!({"name": "Shared", "team": "ops"}))
        .await;
    world
        .subscribe_as(&ada, json!({"channels": [channel]}))
        .await;
    world.publish("a=9").await;

    let own = world.add_board(&ada, json!({"name": "Mine"})).await;
    let shared = world
        .add_board(&ada, json!({"name": "Ops", "team": "ops"}))
        .await;
    assert_eq!(world.board(&own).await.open, 2);
    let alerts = world.board(&shared).await.alerts;
    assert_eq!(alerts.len(), 1);
    assert_eq!(alerts[0].subscription.name, "Shared");

    world.put_view(json!({"readers": []})).await;
    let board = world.board(&shared).await;
    assert_eq!((board.open, board.alerts.len()), (0, 0));
    assert_contains(&board.warnings[0].text, "may not read the view");
}

#[tokio::test]
async fn a_link_ends_for_good_with_its_makers_access() {
    let world = World::new(json!({})).await;
    let (ada, _) = world.add_user("ada").await;
    world.put_team(&["admin", "ada"]).await;
    let own = world.add_board(&ada, json!({"name": "Mine"})).await;
    let adas = world
        .add_board(&ada, json!({"name": "Ada's", "team": "ops"}))
        .await;
    let admins = json!({"name": "The admin's", "team": "ops"});
    let admins = world.add_board(&world.admin, admins).await;

    world.put_team(&["admin"]).await;
    assert!(!world.works(&adas).await);
    assert_eq!(world.board_names(&ada).await, ["Mine"]);
    world.put_team(&["admin", "ada"]).await;
    assert!(!world.works(&adas).await);
    assert!(world.works(&own).await);
    assert!(world.works(&admins).await);

    world
        .broker
        .users
        .delete(&world.admin, ada.id())
        .await
        .unwrap();
    assert!(!world.works(&own).await);
    world
        .broker
        .teams
        .delete(&world.admin, "ops")
        .await
        .unwrap();
    assert!(!world.works(&admins).await);
}

#[tokio::test]
async fn a_link_expires_or_is_revoked_by_its_maker_or_their_team() {
    let world = World::new(json!({})).await;
    let (ada, _) = world.add_user("ada").await;
    world.put_team(&["admin", "ada"]).await;
    let own = world
        .add_board(&ada, json!({"name": "Mine", "expire_after": "1d"}))
        .await;
    let shared = world
        .add_board(&ada, json!({"name": "Ops", "team": "ops"}))
        .await;
    assert_eq!(world.board_names(&world.admin).await, ["Ops"]);

    let links = &world.broker.board_links;
    let refusal = links.revoke(&world.admin, own.id).await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::NotFound);
    links.revoke(&world.admin, shared.id).await.unwrap();
    assert!(!world.works(&shared).await);
    assert!(world.works(&own).await);

    world.advance("1d");
    assert!(!world.works(&own).await);
    assert!(world.board_names(&ada).await.is_empty());
}
