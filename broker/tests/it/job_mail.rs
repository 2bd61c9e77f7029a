//! What people read when their jobs end.

use serde_json::{Value, json};
use xsieve_broker::{Limits, Paging, Recipe};
use xsieve_notifiers::chat_text;
use xsieve_templates::Templates;
use xsieve_testkit::{assert_contains, spec};

use crate::world::World;

/// The administrator has taken the recipe's suggestion of this name, on a channel for people.
async fn world_following(recipe: &str, name: &str) -> World {
    let world = World::new(json!({"recipe": recipe, "split": null, "key": null})).await;
    world
        .change_channel(json!({"format": "people", "max_items": 20}))
        .await;
    let subscriptions = &world.broker.subscriptions;
    let all = subscriptions
        .suggestions(&world.admin, "v", None)
        .await
        .unwrap();
    let suggestion = all.into_iter().find(|suggestion| suggestion.name == name);
    subscriptions
        .create(&world.admin, suggestion.unwrap())
        .await
        .unwrap();
    world
}

async fn text_for(world: &World, data: &str) -> String {
    let limits = Limits::default();
    let converted = Recipe::read_sample(
        data.as_bytes(),
        &Default::default(),
        Default::default(),
        &limits,
    );
    world
        .send(str::from_utf8(&converted.unwrap().xml).unwrap())
        .await;
    let report = world.first_report("main").await;
    chat_text(&report, &Templates::new(None).unwrap(), usize::MAX).unwrap()
}

/// From Slurm 23.02 on, most numbers have this form.
fn number(value: u64) -> Value {
    json!({"set": true, "infinite": false, "number": value})
}

fn accounted_task(task: u64, state: &str) -> Value {
    let code = if state == "FAILED" { 3 } else { 0 };
    json!({
        "job_id": 100 + task, "name": "scan", "user": "admin", "state": {"current": [state]},
        "array": {"job_id": 100, "task_id": number(task)},
        "exit_code": {"return_code": number(code)},
        "time": {"elapsed": 5400, "limit": number(120)},
        "tres": {"allocated": [{"type": "cpu", "count": 4}, {"type": "mem", "count": 8192}]},
        "steps": [{
            "time": {"total": {"seconds": 16200, "microseconds": 0}},
            "tres": {"requested": {"total": [{"type": "mem", "count": 3u64 << 29}]}},
        }],
    })
}

#[tokio::test]
async fn an_ended_job_says_how_it_ended_and_what_it_used_of_what_it_asked_for() {
    let pbs_job = json!({
        "Job_Name": "scan", "Job_Owner": "admin@login", "job_state": "F", "Exit_status": 3,
        "Resource_List": {"ncpus": 4, "mem": "8gb", "walltime": "02:00:00"},
        "resources_used": {"cput": "04:30:00", "mem": "1572864kb", "walltime": "01:30:00"},
    });
    let torque_jobs = "<Data><Job><Job_Id>7.head</Job_Id><Job_Name>scan</Job_Name>\
        <Job_Owner>admin@login</Job_Owner><job_state>C</job_state><exit_status>271</exit_status>\
        <resources_used><cput>04:30:00</cput><walltime>01:30:00</walltime></resources_used>\
        </Job></Data>";
    let mut class_ad = String::new();
    for (name, value) in [
        ("Owner", "admin"),
        ("ClusterId", "7"),
        ("ProcId", "0"),
        ("JobStatus", "4"),
        ("ExitCode", "3"),
        ("RemoteWallClockTime", "5400"),
        ("RemoteUserCpu", "16000"),
        ("RemoteSysCpu", "200"),
        ("RequestCpus", "4"),
        ("ResidentSetSize", "1572864"),
        ("RequestMemory", "8192"),
    ] {
        class_ad += &format!("<a n='{name}'><i>{value}</i></a>");
    }
    let queued_job = json!({
        "job_id": 7, "name": "scan", "user_name": "admin", "job_state": ["TIMEOUT"], "nodes": "wn1",
        "start_time": number(1000), "end_time": number(8200), "time_limit": number(120),
    });

    let used = "memory 1.5 GiB of 8 GiB, CPU 75% of 4 cores";
    for (recipe, data, expected) in [
        (
            "slurm-accounting",
            json!({"jobs": [accounted_task(0, "FAILED")]}).to_string(),
            format!("100: “scan” task 0 failed, exit code 3, ran 1h 30m of 2h, {used}"),
        ),
        (
            "slurm-jobs",
            json!({"jobs": [queued_job]}).to_string(),
            "7: “scan” ran out of time, ran 2h of 2h (".into(),
        ),
        (
            "openpbs-jobs",
            json!({"Jobs": {"7.head": pbs_job}}).to_string(),
            format!("7.head: “scan” failed, exit code 3, ran 1h 30m of 2h, {used}"),
        ),
        (
            "torque-jobs",
            torque_jobs.into(),
            "7.head: “scan” failed, signal 15, ran 1h 30m, CPU time 4h 30m".into(),
        ),
        (
            "htcondor-jobs",
            format!("<classads><c>{class_ad}</c></classads>"),
            format!("7.0: failed, exit code 3, ran 1h 30m, {used}"),
        ),
    ] {
        let world = world_following(recipe, "My job has ended").await;
        assert_contains(&text_for(&world, &data).await, &expected);
    }
}

#[tokio::test]
async fn an_array_of_a_thousand_tasks_is_one_line_and_hides_no_other_job() {
    let world = world_following("slurm-accounting", "My job has ended").await;
    let state_of = |task| {
        if task % 400 == 399 {
            "FAILED"
        } else {
            "COMPLETED"
        }
    };
    let mut jobs: Vec<Value> = (0..1000)
        .map(|task| accounted_task(task, state_of(task)))
        .collect();
    jobs.push(
        json!({"job_id": 5, "name": "plot", "user": "admin", "state": {"current": "CANCELLED"}}),
    );

    let text = text_for(&world, &json!({"jobs": jobs}).to_string()).await;
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(lines.len(), 3, "{text}");
    assert_contains(
        lines[1],
        "array 100 (scan): 2 failed, 998 completed; for example 499: “scan” task 399 failed",
    );
    assert_contains(lines[2], "5: “plot” cancelled");
}

#[tokio::test]
async fn a_job_that_leaves_the_queue_is_never_all_clear() {
    for name in ["A job has failed", "My job changes state or ends"] {
        let world = world_following("slurm-jobs", name).await;
        let task = |id| {
            json!({
                "job_id": id, "array_job_id": 7, "name": "scan",
                "user_name": "admin", "job_state": "FAILED",
            })
        };
        let failed = json!({"jobs": [task(7), task(8)]});
        assert_contains(&text_for(&world, &failed.to_string()).await, "2 failed");

        let text = text_for(&world, r#"{"jobs": []}"#).await;
        assert_contains(&text, "Gone: array 7 (scan): 2 in all");
        assert!(!text.contains("all clear"), "{text}");
    }
}

#[tokio::test]
async fn only_a_new_view_gets_its_recipes_owners() {
    let world = World::new(json!({"readers": []})).await;
    let (ada, _) = world.add_user("ada").await;
    let views = &world.broker.views;
    let jobs = || spec(json!({"recipe": "slurm-jobs", "readers": []}));
    for _ in 0..2 {
        let configured = vec![("v".into(), jobs()), ("new".into(), jobs())];
        world
            .broker
            .configure(configured, Vec::new())
            .await
            .unwrap();
        let known = views.list(&ada, &Paging::default()).await.unwrap().items;
        let names: Vec<&str> = known.iter().map(|view| view.name.as_str()).collect();
        assert_eq!(names, ["new"]);
    }
}

#[tokio::test]
async fn a_failure_is_named_first_however_rare_or_common_it_is() {
    let world = world_following("slurm-accounting", "My job has ended").await;
    let lone_job = |id, state| json!({"job_id": id, "user": "admin", "state": {"current": state}});
    let mut jobs: Vec<Value> = (0..50).map(|id| lone_job(id, "COMPLETED")).collect();
    jobs.push(accounted_task(0, "COMPLETED"));
    jobs.extend((1..4).map(|task| accounted_task(task, "FAILED")));
    jobs.push(lone_job(77, "TIMEOUT"));

    let text = text_for(&world, &json!({"jobs": jobs}).to_string()).await;
    let lines: Vec<&str> = text.lines().collect();
    assert_contains(
        lines[1],
        "3 failed, 1 completed; for example 101: “scan” task 1 failed",
    );
    assert_contains(lines[2], "ran out of time");
}

#[tokio::test]
async fn a_quota_says_how_long_it_may_be_exceeded() {
    let world = world_following("quota", "My quota is nearly full").await;
    let row = "<table><row><User>admin</User><BlockUsed>11534336</BlockUsed>\
        <BlockSoftLimit>10485760</BlockSoftLimit><BlockHardLimit>12582912</BlockHardLimit>\
        <BlockGrace>6days</BlockGrace><FileUsed>1</FileUsed></row></table>";
    let expected = "11 GiB of 10 GiB are used, and the grace period ends in 6days";
    assert_contains(&text_for(&world, row).await, expected);
}
