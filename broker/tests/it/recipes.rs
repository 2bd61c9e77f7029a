//! What recipes make of their tools' data over time.

use serde_json::json;
use xsieve_broker::Recipe;
use xsieve_testkit::assert_contains;

use crate::world::World;

/// The view has this recipe, and the administrator has taken its suggestion with this number.
async fn world_following(recipe: &str, suggestion: usize) -> World {
    let world = World::new(json!({"recipe": recipe, "split": null, "key": null})).await;
    let broker = &world.broker;
    let mut suggestions = broker
        .subscriptions
        .suggestions(&world.admin, "v", None)
        .await
        .unwrap();
    let subscription = suggestions.remove(suggestion);
    broker
        .subscriptions
        .create(&world.admin, subscription)
        .await
        .unwrap();
    world
}

/// This is how a batch system lists its jobs.
struct JobFormat {
    recipe: &'static str,
    root: &'static str,
    /// `{id}`, `{owner}` and `{state}` stand for the job's own.
    job: &'static str,
    queued: &'static str,
    running: &'static str,
}

const JOB_FORMATS: [JobFormat; 4] = [
    JobFormat {
        recipe: "gridengine-jobs",
        root: "job_info",
        job: "<job_list><JB_job_number>{id}</JB_job_number><JB_owner>{owner}</JB_owner>\
              <state>{state}</state></job_list>",
        queued: "qw",
        running: "r",
    },
    JobFormat {
        recipe: "torque-jobs",
        root: "Data",
        job: "<Job><Job_Id>{id}</Job_Id><Job_Owner>{owner}@head</Job_Owner>\
              <job_state>{state}</job_state></Job>",
        queued: "Q",
        running: "R",
    },
    JobFormat {
        recipe: "slurm-jobs",
        root: "json",
        job: "<jobs><job_id>{id}</job_id><user_name>{owner}</user_name>\
              <job_state>{state}</job_state></jobs>",
        queued: "PENDING",
        running: "RUNNING",
    },
    JobFormat {
        recipe: "htcondor-jobs",
        root: "classads",
        job: "<c><a n='ClusterId'>{id}</a><a n='Owner'>{owner}</a>\
              <a n='JobStatus'>{state}</a></c>",
        queued: "1",
        running: "2",
    },
];

impl JobFormat {
    fn job(&self, id: &str, owner: &str, state: &str) -> String {
        self.job
            .replace("{id}", id)
            .replace("{owner}", owner)
            .replace("{state}", state)
    }

    /// The list has another user's job, and the administrator's job 7 if that has a state.
    fn list(&self, my_state: Option<&str>) -> String {
        let mut jobs = self.job("8", "other", self.queued);
        if let Some(state) = my_state {
            jobs += &self.job("7", "admin", state);
        }
        format!("<{root}>{jobs}</{root}>", root = self.root)
    }
}

#[tokio::test]
async fn my_job_is_told_when_it_changes_state_and_when_it_ends() {
    for format in JOB_FORMATS {
        let world = world_following(format.recipe, 0).await;

        for (state, expected) in [
            (Some(format.queued), "matched 7"),
            (Some(format.running), "changed 7"),
            (None, "gone 7"),
        ] {
            let told = world.publish_xml(&format.list(state)).await;
            // HTCondor's key has a dot before the process number, which these jobs lack.
            assert_eq!(told.replace('.', ""), expected, "{}", format.recipe);
        }
    }
}

/// Writes a message of the Common Alerting Protocol.
fn cap_message(sender: &str, identifier: &str, kind: &str, rest: &str) -> String {
    format!(
        "<alert><identifier>{identifier}</identifier><sender>{sender}</sender>\
         <status>Actual</status><msgType>{kind}</msgType>{rest}</alert>"
    )
}

/// Writes a message of the sender `s` that expires in an hour, and refers to earlier ones.
fn expiring_message(identifier: &str, kind: &str, earlier: &[&str]) -> String {
    let reference = |identifier| format!("s,{identifier},2026-01-05T11:00:00Z");
    let references: Vec<String> = earlier.iter().map(reference).collect();
    let rest = format!(
        "<references>{}</references><info><expires>2026-01-05T14:00:00+01:00</expires></info>",
        references.join(" ")
    );
    cap_message("s", identifier, kind, &rest)
}

#[tokio::test]
async fn a_cap_alert_ends_with_its_update_its_cancellation_or_its_expiry() {
    let mut world = world_following("cap", 1).await;
    let alert = |identifier| expiring_message(identifier, "Alert", &[]);
    assert_eq!(world.publish_xml(&alert("a")).await, "matched s,a");
    assert_eq!(world.publish_xml(&alert("b")).await, "matched s,b");

    let update = expiring_message("a2", "Update", &["a"]);
    assert_eq!(world.publish_xml(&update).await, "gone s,a, matched s,a2");
    let cancellation = expiring_message("c", "Cancel", &["b", "late"]);
    assert_eq!(world.publish_xml(&cancellation).await, "gone s,b");

    // An alert that comes after its update or its cancellation opens nothing.
    assert_eq!(world.publish_xml(&alert("a")).await, "");
    assert_eq!(world.publish_xml(&alert("late")).await, "");

    world.restart_after("59m").await;
    assert_eq!(world.told("main").await, "");
    assert_eq!(world.after("1m").await, "gone s,a2");
    assert_eq!(world.publish_xml(&alert("d")).await, "");
}

#[tokio::test]
async fn cap_senders_do_not_hide_or_cancel_each_others_alerts() {
    let world = world_following("cap", 1).await;
    let first_of = |sender| cap_message(sender, "1", "Alert", "");
    assert_eq!(world.publish_xml(&first_of("met")).await, "matched met,1");
    assert_eq!(world.publish_xml(&first_of("geo")).await, "matched geo,1");

    let references = "<references>met,1,2026-01-05T11:00:00Z</references>";
    let cancellation = cap_message("met", "2", "Cancel", references);
    assert_eq!(world.publish_xml(&cancellation).await, "gone met,1");
    assert_eq!(world.publish_xml(&first_of("sea")).await, "matched sea,1");
}

#[tokio::test]
async fn a_cap_alert_ends_with_its_last_info() {
    let world = world_following("cap", 1).await;
    let until = |hour: u8| format!("<info><expires>2026-01-05T{hour}:00:00Z</expires></info>");

    let three_infos = [until(11), until(14), until(13)].concat();
    let ending = cap_message("s", "a", "Alert", &three_infos);
    assert_eq!(world.publish_xml(&ending).await, "matched s,a");
    let endless = cap_message("s", "endless", "Alert", &(until(11) + "<info/>"));
    assert_eq!(world.publish_xml(&endless).await, "matched s,endless");

    assert_eq!(world.after("119m").await, "");
    assert_eq!(world.after("1m").await, "gone s,a");
}

#[tokio::test]
async fn a_slurm_job_that_misses_its_deadline_has_failed() {
    let world = world_following("slurm-jobs", 1).await;
    let job =
        |id, state| format!("<jobs><job_id>{id}</job_id><job_state>{state}</job_state></jobs>");

    let jobs = format!("<json>{}{}</json>", job(1, "COMPLETED"), job(2, "DEADLINE"));
    assert_eq!(world.publish_xml(&jobs).await, "matched 2");

    // The recipe's command must list the jobs that have ended too.
    assert_contains(&Recipe::named("slurm-jobs").unwrap().data, "--states=all");
}

#[tokio::test]
async fn each_replica_of_a_bundle_has_a_key() {
    let world = world_following("pacemaker", 1).await;
    let publish_failed = async |failed_ids: &[u8]| {
        let mut replicas = String::new();
        for id in [0, 1] {
            let failed = failed_ids.contains(&id);
            let resource = format!("<resource id='web' failed='{failed}'/>");
            replicas += &format!("<replica id='{id}'>{resource}</replica>");
        }
        let xml = format!("<crm_mon><resources><bundle>{replicas}</bundle></resources></crm_mon>");
        world.publish_xml(&xml).await
    };

    assert_eq!(
        publish_failed(&[0]).await,
        "matched resource web in replica 0"
    );
    assert_eq!(
        publish_failed(&[0, 1]).await,
        "matched resource web in replica 1"
    );
    assert_eq!(
        publish_failed(&[1]).await,
        "restored resource web in replica 0"
    );
}

#[tokio::test]
async fn each_task_of_an_array_has_a_key_and_a_shrinking_range_keeps_its_own() {
    let world = world_following("gridengine-jobs", 0).await;
    let publish_tasks = async |tasks: &[&str]| {
        let fields = "<JB_job_number>7</JB_job_number><JB_owner>admin</JB_owner>";
        let job = |task| format!("<job_list>{fields}<tasks>{task}</tasks></job_list>");
        let jobs: String = tasks.iter().map(job).collect();
        let xml = format!("<job_info>{jobs}</job_info>");
        world.publish_xml(&xml).await
    };

    assert_eq!(publish_tasks(&["2-9:1"]).await, "matched 7");
    assert_eq!(
        publish_tasks(&["2", "3", "4-9:1"]).await,
        "matched 7.2, matched 7.3"
    );
    assert_eq!(publish_tasks(&["3", "4-9:1"]).await, "gone 7.2");
}

#[tokio::test]
async fn a_volume_that_gluster_leaves_out_keeps_its_alerts() {
    let world = world_following("gluster-volumes", 0).await;
    let status = |volumes| {
        format!(
            "<cliOutput><opRet>0</opRet>\
             <volStatus><volumes>{volumes}</volumes></volStatus></cliOutput>"
        )
    };
    let volume = "<volume><volName>v</volName>\
                  <node><hostname>h</hostname><path>/b</path><status>0</status></node></volume>";

    assert_eq!(world.publish_xml(&status(volume)).await, "matched v/h:/b");
    assert_eq!(world.publish_xml(&status("")).await, "");
    assert_eq!(world.after("3h").await, "");
    assert_eq!(world.states().await, "v/h:/b open");
}

#[tokio::test]
async fn every_value_of_a_list_is_told_and_watched() {
    let world = world_following("slurm-nodes", 0).await;
    let options = json!({"xpath": "/json/nodes[state = 'NOT_RESPONDING']", "watch": "state"});
    world.subscribe(options).await;
    let node = |more_states| {
        format!(
            "<json><nodes><name>wn04</name>\
             <state>IDLE</state><state>NOT_RESPONDING</state>{more_states}</nodes></json>"
        )
    };

    let told = world.publish_xml(&node("")).await;
    assert_eq!(told, "matched wn04, matched wn04");
    let alerts = json!(world.alerts().await);
    assert_eq!(alerts[0]["message"], "IDLE, NOT_RESPONDING");
    assert_eq!(
        alerts[1]["values"],
        json!([{"name": "state", "value": "IDLE, NOT_RESPONDING"}])
    );

    let told = world.publish_xml(&node("<state>DRAIN</state>")).await;
    assert_eq!(told, "changed wn04");
}

#[tokio::test]
async fn a_brick_that_cannot_count_its_files_has_not_healed() {
    let world = world_following("gluster-heal", 1).await;
    let brick = |entries| {
        format!(
            "<cliOutput><healInfo><bricks>\
             <brick><name>b</name><numberOfEntries>{entries}</numberOfEntries></brick>\
             </bricks></healInfo></cliOutput>"
        )
    };

    world.publish_xml(&brick("5")).await;
    assert_eq!(world.after("30m").await, "matched b");
    assert_eq!(world.publish_xml(&brick("-")).await, "");
    assert_eq!(world.publish_xml(&brick("0")).await, "restored b");
}
