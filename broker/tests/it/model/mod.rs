//! Random timelines against a simple model, judged by what each channel really received.
//!
//! 1. Only data that shows a recovery is told as one.
//! 2. What a channel last heard of a key is true, or it has been told that this is not known.
//! 3. A subscription that cannot see, or cannot tell, says so.
//! 4. What was accepted is told, under one id, whatever crashes.
//!
//! [`truth`] is the model, and [`listener`] is one channel's reader. [`site`] sets up the broker
//! and the model alike, [`steps`] does things to both, and [`checks`] compares them.

mod checks;
mod listener;
mod site;
mod steps;
mod truth;

use std::collections::BTreeSet;

use site::ModelSite;

const ROUNDS: usize = 3;
const STEPS: usize = 45;
const USUAL_SEEDS: u64 = 8;

async fn step(site: &mut ModelSite) {
    // No worker runs by itself here, so the step then meets decisions that are still in the journal.
    if site.random.u8(..4) == 0 {
        site.publish().await;
        // Some edits wait for those that were answered, but can overtake any other.
        if site.random.bool() {
            site.world.take_journal_as_unanswered().await;
        }
    }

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
async fn run_timeline(seed: u64) -> BTreeSet<String> {
    let mut site = ModelSite::new(seed).await;

    for round in 0..ROUNDS {
        for _ in 0..STEPS {
            step(&mut site).await;
        }
        // A storm takes long to make, so few timelines have one.
        if round == 0 && seed % USUAL_SEEDS == 1 {
            site.crash_in_a_storm().await;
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
    let seeds = match std::env::var("XSIEVE_SEEDS") {
        Ok(count) => count.parse().unwrap(),
        Err(_) => USUAL_SEEDS,
    };

    let mut received = BTreeSet::new();
    for seed in 0..seeds {
        println!("seed {seed}");
        received.extend(run_timeline(seed).await);
    }

    // A model that never meets these would prove nothing of them.
    for kind in [
        "restored",
        "gone",
        "cancelled",
        "ongoing",
        "came and went",
        "another severity",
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
