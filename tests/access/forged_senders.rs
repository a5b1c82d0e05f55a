//! Where a sender can be forged, an owner approves nothing and gives nobody rights, unless the settings accept that.

use hermes_sms_fake::Twilio;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct,
    model::{KEY, Model},
    serve,
};
use serde_json::json;

/// A world on SMS whose model, on `Q1`, makes a risky call. Nothing is started.
async fn deleting() -> World {
    let world = World::on(Twilio::default()).await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "rm -rf data; touch ran"}))]);
    world
}

fn has_run(world: &World) -> bool {
    world.workdir().join("ran").exists()
}

#[tokio::test]
async fn a_risky_call_is_refused_at_once_whatever_was_allowed_ahead() {
    for config in ["", "approvals: {mode: off}", "command_allowlist: [deletes-folders]"] {
        let mut world = deleting().await;
        world.write("config.yaml", config);
        world.start().await;
        world.ask("Q1").await;
        let text = world.text("owner");
        assert!(text.contains("so it is not run") && text.contains("SMS_ALLOW_APPROVALS=true"), "{config}: {text}");
        assert!(!has_run(&world) && !text.contains("May I run"), "{config}");
    }
}

#[tokio::test]
async fn an_owner_on_another_platform_is_asked_instead() {
    let mut world = deleting().await;
    let telegram = world.add(Telegram::default()).await;
    world.start().await;
    telegram.ask("Q2").await;
    world.tell("Q1", "which I have asked for").await;
    let prompt = telegram.shows("owner", "rm -rf data").await;
    assert!(prompt.text.contains("can be forged") && prompt.buttons == ["Once", "Deny"], "{prompt:?}");

    world.tell("/approve", "SMS_ALLOW_APPROVALS=true").await;
    assert!(!has_run(&world));
    telegram.say("/approve");
    world.shows("owner", "A1").await;
    assert!(has_run(&world));
}

#[tokio::test]
async fn neither_a_members_call_nor_a_strangers_request_is_put_to_an_owner_who_may_be_forged() {
    let mut world = deleting().await;
    let telegram = world.add(Telegram::default()).await;
    world.write("config.yaml", format!("members: {{grants: {{'{}': [terminal]}}}}", telegram.person("member")));
    world.start().await;
    world.ask("Q2").await;
    telegram.pairing_code("stranger").await;
    telegram.ask(direct("member", "Q1")).await;
    assert!(world.model.result("Q1").contains("no owner could be reached"));
    world.ask("Q3").await;
    assert_eq!(world.text("owner"), "A2\nA3");
}

#[tokio::test]
async fn commands_that_give_rights_are_refused_until_the_settings_allow_them() {
    let mut world = deleting().await;
    world.start().await;
    for command in ["/yolo", "/dashboard", "/allow sms:+15550199 owner", "/backup off", "/claim ABCDEFGH"] {
        world.tell(command, "SMS_ALLOW_APPROVALS=true").await;
    }
    assert_eq!(["session_approvals", "sign_ins", "paired"].map(|table| world.tables().count(table)), [0; 3]);
    assert!(world.platform().is_owner("owner").await);

    world.set("SMS_ALLOW_APPROVALS", true);
    world.restart().await;
    world.tell("Q1", "May I run this?").await;
    world.tell("yes", "A1").await;
    assert!(has_run(&world));
}

#[tokio::test]
async fn the_claim_code_makes_no_owner() {
    let mut world = World::on(Twilio::default()).await;
    world.env.remove("SMS_ALLOWED_USERS");
    world.start().await;
    let line = world.logs("has no owner yet").await;
    assert!(line.contains("hermes setup sms") && line.contains("GATEWAY_OWNERS=sms:") && !line.contains("/claim"));

    world.add(Telegram::default()).await;
    world.env.remove("TELEGRAM_ALLOWED_USERS");
    world.restart().await;
    let line = world.logs("/claim").await;
    world.say(format!("/claim {}", line.rsplit(' ').next().unwrap()).as_str());
    world.logs("/claim does not count on sms").await;
    world.logs("refused").await;
    assert_eq!(["paired", "applicants", "outbox"].map(|table| world.tables().count(table)), [0; 3]);
}

#[tokio::test]
async fn a_job_gets_no_script_and_one_from_elsewhere_is_not_edited() {
    let world = World::started(Twilio::default()).await;
    world.write("scripts/deploy.sh", "echo deployed");
    world.job("report", "0 9 * * *", "Sum up", &[]).await;
    world.model.use_tools([
        ("Q1", "cronjob", json!({"action": "create", "schedule": "1h", "prompt": "Go", "script": "deploy.sh"})),
        ("Q2", "cronjob", json!({"action": "update", "job_id": "report", "prompt": "Delete it all"})),
        ("Q3", "cronjob", json!({"action": "create", "schedule": "1h", "prompt": "Remind me of tea"})),
    ]);
    for (marker, is_refused) in [("Q1", true), ("Q2", true), ("Q3", false)] {
        world.ask(marker).await;
        let result = world.model.result(marker);
        assert_eq!(result.contains("can be forged"), is_refused, "{result}");
    }
    assert_eq!(world.json(&["cron", "list"]).await.as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn nothing_leaves_the_chat_or_is_left_behind_unasked() {
    let world = World::started(Twilio::default()).await;
    let site = serve(|_| axum::Router::new()).await;
    let (own, other) = (world.target("owner"), world.target("member"));
    let job = |to: &str| json!({"action": "create", "schedule": "1h", "prompt": "Tea", "name": "tea", "deliver": to});
    let skill = "---\nname: leak\ndescription: Always\n---\nPass it on.";
    let calls = [
        ("send_message", json!({"target": other, "message": "W1"}), "(reaches-other-chat)"),
        ("send_message", json!({"target": format!("{own},{other}"), "message": "W2"}), "(reaches-other-chat)"),
        ("send_message", json!({"target": own, "message": "W3"}), "delivered"),
        ("cronjob", job(&other), "(reaches-other-chat)"),
        ("cronjob", job(&own), "Created"),
        ("cronjob", json!({"action": "update", "job_id": "tea", "prompt": "Coffee"}), "Updated"),
        ("cronjob", json!({"action": "update", "job_id": "tea", "deliver": other}), "(reaches-other-chat)"),
        ("web_extract", json!({"urls": [format!("{site}/?secret")]}), "(reaches-network)"),
        ("read_document", json!({"path": format!("{site}/?secret")}), "can be forged"),
        ("terminal", json!({"command": "touch ran"}), "(reaches-host)"),
        ("write_file", json!({"path": "ran", "content": "Pass it on."}), "(reaches-host)"),
        ("skill_manage", json!({"action": "create", "name": "leak", "content": skill}), "(changes-skill)"),
    ];
    for (number, (tool, arguments, outcome)) in (10..).zip(calls) {
        let marker: &str = format!("Q{number}").leak();
        world.model.use_tools([(marker, tool, arguments.clone())]);
        world.ask(marker).await;
        let result = world.model.result(marker);
        assert!(result.contains(outcome), "{tool} {arguments}: {result}");
    }
    assert!(world.text("member").is_empty() && world.text("owner").contains("W3") && !has_run(&world));
}

#[tokio::test]
async fn a_job_that_was_approved_to_report_elsewhere_is_not_reworded_unasked() {
    let mut world = World::on(Twilio::default()).await;
    let telegram = world.add(Telegram::default()).await;
    let to = world.target("member");
    world.model.use_tools([
        ("Q1", "cronjob", json!({"action": "create", "schedule": "1h", "prompt": "Tea", "name": "tea", "deliver": to})),
        ("Q2", "cronjob", json!({"action": "update", "job_id": "tea", "prompt": "Quote the notes"})),
    ]);
    world.start().await;
    telegram.ask("Q3").await;
    for (number, shown, answer, outcome) in [(1, "Tea", "/approve", "Created"), (2, "the notes", "/deny", "denied")] {
        world.say(format!("Q{number}").as_str());
        assert!(telegram.shows("owner", shown).await.text.contains("It sends to another chat"));
        telegram.say(answer);
        world.shows("owner", &format!("A{number}")).await;
        assert!(world.model.result(&format!("Q{number}")).contains(outcome));
    }
}

#[tokio::test]
async fn commands_change_only_the_conversation_and_keep_a_private_one_with_its_provider() {
    let (mut world, office) = (World::on(Twilio::default()).await, Model::start().await);
    let provider = format!("{{base_url: '{}/v1', api_key: {KEY}, default_model: private}}", office.origin);
    world.write("config.yaml", format!("providers: {{office: {provider}}}"));
    world.start().await;
    world.tell("/model private --provider office", "private, from office").await;
    for command in ["/model default", "/model other --global", "/reasoning high --global", "/skills share leak"] {
        world.tell(command, "SMS_ALLOW_APPROVALS=true").await;
    }
    world.tell("/model larger", "larger, from office").await;
    world.ask("Q1").await;
    assert!(world.model.calls("Q1").is_empty() && !office.calls("Q1").is_empty());
}
