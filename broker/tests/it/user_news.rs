//! What wakes a user's stream of reports.

use serde_json::json;
use tokio::sync::watch;

use crate::world::World;

fn take_wakeup(news: &mut watch::Receiver<()>) -> bool {
    news.borrow_and_update().has_changed()
}

#[tokio::test]
async fn a_user_is_woken_by_their_own_news_alone() {
    let world = World::new(json!({})).await;
    let broker = &world.broker;
    let (ada, channel) = world.add_user("ada").await;
    let very_high = json!({"xpath": "//h[@load > 50]", "channels": [channel]});
    world.subscribe_as(&ada, very_high).await;
    world.subscribe(json!({})).await;
    let mut news = broker.reports.news_for(&ada);

    assert_eq!(world.publish("a=9").await, "matched a");
    assert!(!take_wakeup(&mut news));

    world.publish("a=99").await;
    assert!(take_wakeup(&mut news));

    broker.channels.test(&ada, channel).await.unwrap();
    assert!(take_wakeup(&mut news));

    broker.users.delete(&world.admin, ada.id()).await.unwrap();
    assert!(take_wakeup(&mut news));
}
