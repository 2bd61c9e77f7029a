//! Random timelines against a simple model, judged by what each channel really received.
//!
//! 1. Only data that shows a recovery is told as one.
//! 2. What a channel last heard of a key is true, or it has been told that this is not known.
//! 3. A subscription that cannot see, or cannot tell, says so.
//! 4. What was accepted is told, under one id, whatever crashes.
//!
//! [`truth`] is the model, [`site`] does things to it and to the broker alike, and [`listener`] is
//! one channel's reader.

mod listener;
mod site;
mod truth;

use std::collections::BTreeSet;

use site::Site;

const ROUNDS: usize = 3;
const STEPS: usize = 45;

async fn step(site: &mut Site) {
    match site.random.u8(..100) {
        0..30 => site.publish().await,
        30..35 => site.publish_overlapping().await,
        35..39 => site.publish_nonsense().await,
        39..65 => site.let_time_pass(),
        65..69 => site.edit_threshold().await,
        69..73 => site.silence().await,
        73..77 => site.change_readers().await,
        77..80 => site.change_members().await,
        80..82 => site.delete_scope().await,
        82..85 => site.switch_channel().await,
        85..94 => site.change_receiver(),
        94..97 => site.world.restart_after("30s").await,
        _ => site.crash_while_delivering().await,
    }
    site.listen().await;
}

/// Returns the kinds of item that were received.
async fn run(seed: u64) -> BTreeSet<String> {
    let mut site = Site::new(seed).await;
    for round in 0..ROUNDS {
        for _ in 0..STEPS {
            step(&mut site).await;
        }
        if round == 0 && seed % 8 == 1 {
            site.crash_in_a_backlog().await;
        }
        site.settle().await;
        site.check_beliefs().await;
    }
    site.check_witness();
    site.replay_failed().await;
    site.settle().await;
    site.check_beliefs().await;
    site.check_events();
    site.kinds_received()
}

#[tokio::test(flavor = "multi_thread")]
async fn every_channel_ends_up_knowing_the_truth() {
    let seeds = std::env::var("XSIEVE_SEEDS").map_or(8, |count| count.parse().unwrap());
    let mut received = BTreeSet::new();
    for seed in 0..seeds {
        println!("seed {seed}");
        received.extend(run(seed).await);
    }
    // A model that never meets these would prove nothing of them.
    for kind in [
        "restored",
        "gone",
        "cancelled",
        "ongoing",
        "came and went",
        "cut",
        "view",
        "data",
        "missed",
        "channel",
    ] {
        assert!(
            received.contains(kind),
            "no timeline had {kind}: {received:?}"
        );
    }
}
