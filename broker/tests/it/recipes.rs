//! Recipes whose alerts follow a life: jobs, and CAP messages.

use serde_json::json;

use crate::world::World;

async fn following(recipe: &str, suggestion: usize) -> World {
    let world = World::new(json!({"recipe": recipe, "split": null, "key": null})).await;
    let spec = world.broker.suggestions(&world.admin, "v").await.unwrap().remove(suggestion);
    world.broker.create_subscription(&world.admin, spec).await.unwrap();
    world
}

#[tokio::test]
async fn my_job_is_told_when_it_changes_state_and_when_it_ends() {
    for (recipe, root, job, states) in [
        (
            "gridengine-jobs",
            "job_info",
            "<job_list><JB_job_number>ID</JB_job_number><JB_owner>WHO</JB_owner><state>STATE</state></job_list>",
            ["qw", "r"],
        ),
        (
            "torque-jobs",
            "Data",
            "<Job><Job_Id>ID</Job_Id><Job_Owner>WHO@head</Job_Owner><job_state>STATE</job_state></Job>",
            ["Q", "R"],
        ),
        (
            "slurm-jobs",
            "json",
            "<jobs><job_id>ID</job_id><user_name>WHO</user_name><job_state>STATE</job_state></jobs>",
            ["PENDING", "RUNNING"],
        ),
        (
            "htcondor-jobs",
            "classads",
            "<c><a n='ClusterId'>ID</a><a n='Owner'>WHO</a><a n='JobStatus'>STATE</a></c>",
            ["1", "2"],
        ),
    ] {
        let (world, mut told) = (following(recipe, 0).await, Vec::new());
        let job = |id, who, state| job.replace("ID<", &format!("{id}<")).replace("WHO", who).replace("STATE", state);
        for mine in [job(7, "admin", states[0]), job(7, "admin", states[1]), String::new()] {
            world.publish_to("", &format!("<{root}>{}{mine}</{root}>", job(8, "other", states[0]))).await.unwrap();
            told.push(world.told("main").await.replace('.', ""));
        }
        assert_eq!(told, ["matched 7", "changed 7", "gone 7"], "{recipe}");
    }
}

#[tokio::test]
async fn a_cap_alert_ends_with_its_update_its_cancellation_or_its_expiry() {
    let mut world = following("cap", 1).await;
    let send = async |world: &World, id: &str, kind: &str, earlier: &str| {
        let references: Vec<_> = earlier.split_whitespace().map(|id| format!("s,{id},2026-01-05T11:00:00Z")).collect();
        let info = "<info><expires>2026-01-05T14:00:00+01:00</expires></info>";
        let fields = format!("<identifier>{id}</identifier><status>Actual</status><msgType>{kind}</msgType>");
        world
            .publish_to("", &format!("<alert>{fields}<references>{}</references>{info}</alert>", references.join(" ")))
            .await
            .unwrap();
        world.told("main").await
    };
    assert_eq!(
        [send(&world, "a", "Alert", "").await, send(&world, "b", "Alert", "").await],
        ["matched a", "matched b"]
    );
    assert_eq!(send(&world, "a2", "Update", "a").await, "gone a, matched a2");
    assert_eq!(send(&world, "c", "Cancel", "b late").await, "gone b");
    assert_eq!([send(&world, "a", "Alert", "").await, send(&world, "late", "Alert", "").await], ["", ""]);
    world.restart_after("59m").await;
    assert_eq!(
        [world.after("0s").await, world.after("1m").await, send(&world, "d", "Alert", "").await],
        ["", "gone a2", ""]
    );
}
