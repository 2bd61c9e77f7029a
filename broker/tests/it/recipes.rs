//! What recipes make of their tools' data over time.

use serde_json::json;

use crate::world::World;

async fn following(recipe: &str, suggestion: usize) -> World {
    let world = World::new(json!({"recipe": recipe, "split": null, "key": null})).await;
    let spec = world
        .broker
        .suggestions(&world.admin, "v")
        .await
        .unwrap()
        .remove(suggestion);
    world
        .broker
        .create_subscription(&world.admin, spec)
        .await
        .unwrap();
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
        let job = |id, who, state| {
            job.replace("ID<", &format!("{id}<"))
                .replace("WHO", who)
                .replace("STATE", state)
        };
        for mine in [
            job(7, "admin", states[0]),
            job(7, "admin", states[1]),
            String::new(),
        ] {
            world
                .publish_to(
                    "",
                    &format!("<{root}>{}{mine}</{root}>", job(8, "other", states[0])),
                )
                .await
                .unwrap();
            told.push(world.told("main").await.replace('.', ""));
        }
        assert_eq!(told, ["matched 7", "changed 7", "gone 7"], "{recipe}");
    }
}

#[tokio::test]
async fn a_cap_alert_ends_with_its_update_its_cancellation_or_its_expiry() {
    let mut world = following("cap", 1).await;
    let send = async |world: &World, id: &str, kind: &str, earlier: &str| {
        let references: Vec<_> = earlier
            .split_whitespace()
            .map(|id| format!("s,{id},2026-01-05T11:00:00Z"))
            .collect();
        let info = "<info><expires>2026-01-05T14:00:00+01:00</expires></info>";
        let fields = format!(
            "<identifier>{id}</identifier><sender>s</sender><status>Actual</status><msgType>{kind}</msgType>"
        );
        world
            .publish_to(
                "",
                &format!(
                    "<alert>{fields}<references>{}</references>{info}</alert>",
                    references.join(" ")
                ),
            )
            .await
            .unwrap();
        world.told("main").await
    };
    assert_eq!(
        [
            send(&world, "a", "Alert", "").await,
            send(&world, "b", "Alert", "").await
        ],
        ["matched s,a", "matched s,b"]
    );
    assert_eq!(
        send(&world, "a2", "Update", "a").await,
        "gone s,a, matched s,a2"
    );
    assert_eq!(send(&world, "c", "Cancel", "b late").await, "gone s,b");
    assert_eq!(
        [
            send(&world, "a", "Alert", "").await,
            send(&world, "late", "Alert", "").await
        ],
        ["", ""]
    );
    world.restart_after("59m").await;
    assert_eq!(
        [
            world.after("0s").await,
            world.after("1m").await,
            send(&world, "d", "Alert", "").await
        ],
        ["", "gone s,a2", ""]
    );
}

async fn told_of(world: &World, xml: &str) -> String {
    world.publish_to("", xml).await.unwrap();
    world.told("main").await
}

fn cap(sender: &str, identifier: &str, rest: &str) -> String {
    let kind = if rest.contains("references") {
        "Cancel"
    } else {
        "Alert"
    };
    let name = format!("<identifier>{identifier}</identifier><sender>{sender}</sender>");
    format!("<alert>{name}<status>Actual</status><msgType>{kind}</msgType>{rest}</alert>")
}

#[tokio::test]
async fn cap_senders_do_not_hide_or_cancel_each_others_alerts() {
    let world = following("cap", 1).await;
    assert_eq!(told_of(&world, &cap("met", "1", "")).await, "matched met,1");
    assert_eq!(told_of(&world, &cap("geo", "1", "")).await, "matched geo,1");
    let cancellation = cap(
        "met",
        "2",
        "<references>met,1,2026-01-05T11:00:00Z</references>",
    );
    assert_eq!(told_of(&world, &cancellation).await, "gone met,1");
    assert_eq!(told_of(&world, &cap("sea", "1", "")).await, "matched sea,1");
}

#[tokio::test]
async fn a_cap_alert_ends_with_its_last_info() {
    let world = following("cap", 1).await;
    let until = |hour: u8| format!("<info><expires>2026-01-05T{hour}:00:00Z</expires></info>");
    assert_eq!(
        told_of(&world, &cap("s", "a", &[11, 14, 13].map(until).concat())).await,
        "matched s,a"
    );
    assert_eq!(
        told_of(&world, &cap("s", "endless", &(until(11) + "<info/>"))).await,
        "matched s,endless"
    );
    assert_eq!(world.after("119m").await, "");
    assert_eq!(world.after("1m").await, "gone s,a");
}

#[tokio::test]
async fn a_slurm_job_that_misses_its_deadline_has_failed() {
    let world = following("slurm-jobs", 1).await;
    let job =
        |id, state| format!("<jobs><job_id>{id}</job_id><job_state>{state}</job_state></jobs>");
    let jobs = format!("<json>{}{}</json>", job(1, "COMPLETED"), job(2, "DEADLINE"));
    assert_eq!(told_of(&world, &jobs).await, "matched 2");
    assert!(
        xsieve_broker::Recipe::named("slurm-jobs")
            .unwrap()
            .data
            .contains("--states=all")
    );
}

#[tokio::test]
async fn each_replica_of_a_bundle_has_a_key() {
    let world = following("pacemaker", 1).await;
    let bundle = |first: bool, second: bool| {
        let replica = |id, failed| {
            format!("<replica id='{id}'><resource id='web' failed='{failed}'/></replica>")
        };
        format!(
            "<crm_mon><resources><bundle>{}{}</bundle></resources></crm_mon>",
            replica(0, first),
            replica(1, second)
        )
    };
    assert_eq!(
        told_of(&world, &bundle(true, false)).await,
        "matched resource web in replica 0"
    );
    assert_eq!(
        told_of(&world, &bundle(true, true)).await,
        "matched resource web in replica 1"
    );
    assert_eq!(
        told_of(&world, &bundle(false, true)).await,
        "restored resource web in replica 0"
    );
}

#[tokio::test]
async fn each_task_of_an_array_has_a_key_and_a_shrinking_range_keeps_its_own() {
    let world = following("gridengine-jobs", 0).await;
    let jobs = |tasks: &[&str]| {
        let fields = "<JB_job_number>7</JB_job_number><JB_owner>admin</JB_owner>";
        let jobs: String = tasks
            .iter()
            .map(|task| format!("<job_list>{fields}<tasks>{task}</tasks></job_list>"))
            .collect();
        format!("<job_info>{jobs}</job_info>")
    };
    assert_eq!(told_of(&world, &jobs(&["2-9:1"])).await, "matched 7");
    assert_eq!(
        told_of(&world, &jobs(&["2", "3", "4-9:1"])).await,
        "matched 7.2, matched 7.3"
    );
    assert_eq!(told_of(&world, &jobs(&["3", "4-9:1"])).await, "gone 7.2");
}

#[tokio::test]
async fn a_volume_that_gluster_leaves_out_keeps_its_alerts() {
    let world = following("gluster-volumes", 0).await;
    let status = |volumes| {
        format!(
            "<cliOutput><opRet>0</opRet><volStatus><volumes>{volumes}</volumes></volStatus></cliOutput>"
        )
    };
    let volume = "<volume><volName>v</volName><node><hostname>h</hostname><path>/b</path><status>0</status></node></volume>";
    assert_eq!(told_of(&world, &status(volume)).await, "matched v/h:/b");
    assert_eq!(told_of(&world, &status("")).await, "");
    assert_eq!(world.after("3h").await, "");
    assert_eq!(world.states().await, "v/h:/b open");
}

#[tokio::test]
async fn every_value_of_a_list_is_told_and_watched() {
    let world = following("slurm-nodes", 0).await;
    world
        .subscribe(json!({"xpath": "/json/nodes[state = 'NOT_RESPONDING']", "watch": "state"}))
        .await;
    let node = |more| {
        format!(
            "<json><nodes><name>wn04</name><state>IDLE</state><state>NOT_RESPONDING</state>{more}</nodes></json>"
        )
    };
    assert_eq!(
        told_of(&world, &node("")).await,
        "matched wn04, matched wn04"
    );
    let alerts = json!(world.alerts().await);
    assert_eq!(alerts[0]["message"], "IDLE, NOT_RESPONDING");
    assert_eq!(
        alerts[1]["values"],
        json!([{"name": "state", "value": "IDLE, NOT_RESPONDING"}])
    );
    assert_eq!(
        told_of(&world, &node("<state>DRAIN</state>")).await,
        "changed wn04"
    );
}

#[tokio::test]
async fn a_brick_that_cannot_count_its_files_has_not_healed() {
    let world = following("gluster-heal", 1).await;
    let brick = |entries| {
        let brick =
            format!("<brick><name>b</name><numberOfEntries>{entries}</numberOfEntries></brick>");
        format!("<cliOutput><healInfo><bricks>{brick}</bricks></healInfo></cliOutput>")
    };
    told_of(&world, &brick("5")).await;
    assert_eq!(world.after("30m").await, "matched b");
    assert_eq!(told_of(&world, &brick("-")).await, "");
    assert_eq!(told_of(&world, &brick("0")).await, "restored b");
}

#[tokio::test]
async fn an_unknown_value_holds_an_alert_only_if_it_was_known_and_would_decide() {
    let hot = "//h[@load > 5 or @temp > 80]";
    let disks = |first: &str, second: &str| {
        format!("><d m='/' used='{first}'/><d m='/var' used='{second}'/></h")
    };
    for (options, before, after, expected) in [
        (json!({}), "load='9'/", "load='NaN'/", ""),
        (json!({}), "load='9'/", "load=''/", ""),
        (
            json!({"xpath": "sum(//h/@load) > 5"}),
            "load='9'/",
            "load='N/A'/",
            "",
        ),
        (
            json!({"xpath": "//h[not(@load < 5)][@load != 0]"}),
            "load='9'/",
            "load='1'/",
            "restored a",
        ),
        (json!({}), "load='9'/", "load='1,200'/", ""),
        (json!({}), "load='9'/", "load='950 MB'/", ""),
        (
            json!({"xpath": "//h[d/@used > 90]"}),
            &disks("20", "95"),
            &disks("20", "N/A"),
            "",
        ),
        (
            json!({"xpath": "//h[d/@used > 90]"}),
            &disks("N/A", "95"),
            &disks("N/A", "N/A"),
            "",
        ),
        (
            json!({"xpath": "//h[d/@used > 90]"}),
            &disks("N/A", "95"),
            &disks("N/A", "10"),
            "restored a",
        ),
        (
            json!({"clear": "true()"}),
            "load='9'/",
            "load='N/A'/",
            "restored a",
        ),
        (
            json!({"xpath": hot}),
            "load='9' temp='N/A'/",
            "load='1' temp='N/A'/",
            "restored a",
        ),
        (
            json!({"xpath": "//h[@up = 'no' and @load > 5]"}),
            "up='no' load='9'/",
            "up='yes' load='N/A'/",
            "restored a",
        ),
        (
            json!({"xpath": "//d[@used > 90]", "key": "@m"}),
            &disks("95", "95"),
            &disks("10", "N/A"),
            "restored a:/",
        ),
    ] {
        let world = World::new(json!({})).await;
        world.subscribe(options.clone()).await;
        assert!(
            told_of(&world, &format!("<c><h n='a' {before}></c>"))
                .await
                .starts_with("matched"),
            "{options}"
        );
        assert_eq!(
            told_of(&world, &format!("<c><h n='a' {after}></c>")).await,
            expected,
            "{options}: {after}"
        );
    }
}
