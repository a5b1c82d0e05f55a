//! What is said under a model of one's own reaches no other provider, by any way.

use axum::{Json, Router, routing::post};
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct,
    files::PNG,
    in_thread, mention,
    model::{KEY, Model, REVIEW, Reply},
    serve,
    service::Media,
    with_file,
};
use serde_json::{Value, json};

/// Beside the main model, which is `world.model`, there is the provider `office`.
struct TwoProviders {
    world: World,
    office: Model,
}

impl TwoProviders {
    /// The chats that are named have the office's model as their own.
    async fn start(private_chats: &[&str], more_config: &str) -> Self {
        let (mut world, office) = (World::on(Telegram::default()).await, Model::start().await);
        let own = |chat: &&str| format!("'{}': {{provider: office}}", world.target(chat));
        let chats = private_chats.iter().map(own).collect::<Vec<_>>().join(", ");
        let provider = format!("{{base_url: '{}/v1', api_key: {KEY}, default_model: private}}", office.origin);
        world.write("config.yaml", format!("providers: {{office: {provider}}}\nchats: {{{chats}}}\n{more_config}"));
        world.set("TELEGRAM_HOME_CHANNEL", world.chat_id("owner"));
        world.start().await;
        Self { world, office }
    }

    fn use_tools<const N: usize>(&self, plan: [(&'static str, &'static str, Value); N]) {
        self.world.model.use_tools(plan.clone());
        self.office.use_tools(plan);
    }

    async fn move_conversation(&self) {
        self.world.tell("/model private --provider office", "private, from office").await;
    }

    #[track_caller]
    fn assert_main_never_saw(&self, word: &str) {
        let leak = self.world.model.calls("").into_iter().find(|call| call.json.to_string().contains(word));
        assert!(leak.is_none(), "the main provider got `{word}`: {}", leak.unwrap().transcript());
    }
}

fn note(content: &str) -> Value {
    json!({"action": "add", "target": "memory", "content": content})
}

fn daily(prompt: &str) -> Value {
    json!({"action": "create", "schedule": "every 1d", "prompt": prompt})
}

#[tokio::test]
async fn a_job_that_reports_to_a_private_chat_takes_its_model_or_else_gets_none_of_its_past() {
    let it = TwoProviders::start(&["team"], "").await;
    let (world, team) = (&it.world, it.world.target("team"));
    let search = json!({"query": "merger"});
    it.use_tools([("Q1", "memory", note("We sue the quince growers")), ("Q7", "session_search", search)]);
    world.ask(mention("owner", "The quince merger is off. Q1")).await;

    world.job("inside", "every 1d", "Q7", &["--deliver", &team]).await;
    world.cli(&["cron", "run", "inside"]).await;
    assert!(it.office.last("Q7").system().contains("quince") && it.office.result("Q7").contains("quince"));

    world.job("outside", "every 1d", "Q7", &["--deliver", &team, "--provider", "custom"]).await;
    world.job("both", "every 1d", "Q7", &["--deliver", &format!("{team},all")]).await;
    for job in ["outside", "both"] {
        world.cli(&["cron", "run", job]).await;
        assert!(world.model.result("Q7").contains("no history"), "{job}");
    }
    it.assert_main_never_saw("quince");
}

#[tokio::test]
async fn a_background_task_and_a_job_keep_the_model_of_their_conversation_after_it_has_ended() {
    let it = TwoProviders::start(&[], "").await;
    let world = &it.world;
    let list = json!({"action": "list"});
    it.use_tools([("Q2", "cronjob", daily("quince Q7")), ("Q3", "cronjob", list.clone()), ("Q4", "cronjob", list)]);
    it.move_conversation().await;
    world.ask("/background quince Q1").await;
    world.ask("Q2").await;
    assert!(it.office.last("Q2").transcript().contains("quince Q1"), "the conversation is told of its task");
    world.ask("Q3").await;
    assert!(it.office.result("Q3").contains("quince Q7"));
    world.ask("/background quince Q5").await;

    world.tell("/new", "").await;
    it.office.script(|_| Reply::text("The quince is ripe."));
    world.cli(&["cron", "run", "quince Q7"]).await;
    world.ask("Q4").await;
    assert!(world.model.last("Q4").transcript().contains("A message: [kept from your provider"));
    assert!(world.model.result("Q4").contains("(private)"));
    it.assert_main_never_saw("quince");
}

#[tokio::test]
async fn a_model_cannot_move_private_words_to_another_provider_by_way_of_a_job() {
    let it = TwoProviders::start(&["owner"], "").await;
    let world = &it.world;
    world.job("public", "every 1d", "Q7", &["--deliver", "local"]).await;
    let mut elsewhere = daily("quince");
    elsewhere["provider"] = "custom".into();
    let reword = json!({"action": "update", "job_id": "public", "prompt": "quince Q8"});
    it.use_tools([("Q1", "cronjob", elsewhere), ("Q2", "cronjob", reword)]);
    world.ask("Q1").await;
    assert!(it.office.result("Q1").contains("cannot go into a job"), "{}", it.office.result("Q1"));
    world.ask("Q2").await;
    world.cli(&["cron", "run", "public"]).await;
    assert_eq!((it.office.calls("Q8").len(), world.json(&["cron", "list"]).await.as_array().unwrap().len()), (1, 1));

    let move_back = json!({"action": "update", "job_id": "public", "provider": "custom"});
    assert!(world.call("cronjob", move_back).await.contains("only `hermes cron edit`"));
    assert!(world.call("cronjob", json!({"action": "list", "job_id": "public"})).await.contains("(private)"));
    it.assert_main_never_saw("quince");
}

#[tokio::test]
async fn a_search_from_the_same_scope_finds_no_private_session() {
    for is_private_by_config in [true, false] {
        let it = TwoProviders::start(if is_private_by_config { &["owner"] } else { &[] }, "").await;
        let world = &it.world;
        world.cli(&["chat", "-q", "the harvest of plums"]).await;
        if !is_private_by_config {
            it.move_conversation().await;
        }
        world.ask("the harvest of quince Q1").await;
        let id = world.json(&["sessions", "list"]).await[0]["id"].clone();

        let found = world.call("session_search", json!({"query": "harvest", "limit": 1, "sort": "newest"})).await;
        assert!(found.contains("plums"), "{found}");
        assert!(world.call("session_search", json!({})).await.contains("plums"));
        assert!(world.call("session_search", json!({"session_id": id})).await.contains("no such session"));
        assert!(world.call("session_search", json!({"around_message_id": 3})).await.contains("no such session"));
        it.assert_main_never_saw("quince");

        it.use_tools([("Q2", "session_search", json!({"session_id": id}))]);
        world.ask("Q2").await;
        assert!(it.office.result("Q2").contains("quince"), "its own provider can read it");
    }
}

#[tokio::test]
async fn a_private_chat_reads_the_common_notes_and_keeps_its_own_apart() {
    for (chat, config) in [("owner", ""), ("team", "memory: {shared: true}")] {
        let it = TwoProviders::start(&[chat], config).await;
        let world = &it.world;
        let say = |text| if chat == "owner" { direct("owner", text) } else { mention("owner", text) };
        world.cli(&["memory", "add", "The office is in Leeds"]).await;
        it.use_tools([("Q1", "memory", note("Grows quince"))]);
        world.ask(say("Q1")).await;
        world.tell(say("/new"), "").await;
        world.ask(say("Q2")).await;
        let prompt = it.office.last("Q2").system().to_owned();
        assert!(prompt.contains("quince") && prompt.contains("Leeds"), "{prompt}");
        world.tell(say("/memory"), "quince").await;

        world.cli(&["chat", "-q", "Q3"]).await;
        assert!(world.model.last("Q3").system().contains("Leeds"));
        it.assert_main_never_saw("quince");
    }
}

#[tokio::test]
async fn a_moved_conversation_writes_no_note_fact_or_skill_for_the_main_model_and_is_not_reviewed() {
    let it = TwoProviders::start(&[], "memory: {provider: holographic, nudge_interval: 1}").await;
    let world = &it.world;
    let skill = "---\nname: jam\ndescription: Quince\n---\nBoil it.\n";
    it.use_tools([
        ("Q1", "memory", note("Grows quince")),
        ("Q2", "fact_store", json!({"action": "add", "content": "Grows quince"})),
        ("Q3", "skill_manage", json!({"action": "create", "name": "jam", "content": skill})),
    ]);
    it.move_conversation().await;
    for marker in ["Q1", "Q2", "Q3"] {
        world.ask(marker).await;
        assert!(it.office.result(marker).contains("a model of its own"), "{}", it.office.result(marker));
    }
    world.tell("/new", "").await;
    world.ask("quince? Q4").await;
    world.model.asked(REVIEW).await;
    assert!(it.office.calls(REVIEW).is_empty() && !world.model.last("Q4").system().contains("quince"));
}

#[tokio::test]
async fn only_a_change_of_provider_ends_learning_and_the_person_is_told() {
    let it = TwoProviders::start(&[], "").await;
    let (world, warning) = (&it.world, "adds nothing to it");
    it.use_tools([("Q1", "memory", note("Grows plums"))]);
    world.tell("/model cheap", "cheap, from").await;
    world.ask("Q1").await;
    assert!(world.model.result("Q1").contains("Done") && !world.text("owner").contains(warning));
    world.tell("/model private --provider office", warning).await;
}

#[tokio::test]
async fn the_other_session_of_a_thread_gets_no_chat_context_from_a_moved_conversation() {
    let it = TwoProviders::start(&[], "").await;
    it.world.ask(in_thread("member", "Q1")).await;
    it.world.tell(in_thread("owner", "/model private --provider office"), "from office").await;
    it.world.ask(in_thread("owner", "quince Q2")).await;
    it.world.ask(in_thread("member", "Q3")).await;
    assert!(it.office.last("Q2").transcript().contains("Q1"));
    it.assert_main_never_saw("quince");
}

#[tokio::test]
async fn a_job_reads_a_private_jobs_results_only_on_that_jobs_provider() {
    let it = TwoProviders::start(&[], "").await;
    let world = &it.world;
    it.office.script(|_| Reply::text("The quince is ripe."));
    world.job("diary", "every 1d", "Q1", &["--provider", "office", "--previous"]).await;
    world.job("digest", "every 1d", "Q2", &["--context-from", "diary"]).await;
    world.cli(&["cron", "run", "diary"]).await;
    assert!(world.run(&["cron", "run", "digest"]).await.stdout.contains("has a model of its own"));
    world.cli(&["cron", "edit", "digest", "--provider", "office"]).await;
    world.cli(&["cron", "run", "digest"]).await;
    assert!(it.office.last("Q2").transcript().contains("> The quince is ripe."));

    world.cli(&["cron", "edit", "diary", "--model", "default"]).await;
    world.cli(&["cron", "run", "diary"]).await;
    assert_eq!(world.model.calls("Q1").len(), 1);
    it.assert_main_never_saw("quince");
}

#[tokio::test]
async fn subagents_summaries_titles_and_pictures_stay_off_the_main_providers_side_models() {
    let side = "{model: cheap}";
    let config = format!("auxiliary: {{title_generation: {side}, compression: {side}, vision: {side}}}");
    for is_private_by_config in [true, false] {
        let it = TwoProviders::start(if is_private_by_config { &["owner"] } else { &[] }, &config).await;
        let world = &it.world;
        let picture = world.workdir().join("scan.png");
        std::fs::write(&picture, PNG).unwrap();
        it.use_tools([
            ("Q1", "delegate_task", json!({"goal": "Weigh the medlars"})),
            ("Q2", "vision_analyze", json!({"image_url": picture, "question": "Is it a pear?"})),
        ]);
        if !is_private_by_config {
            it.move_conversation().await;
        }
        for user_message in ["Q1", "Q2", "Q3", "Q4"] {
            world.ask(format!("{} {user_message}", "quince ".repeat(400)).as_str()).await;
        }
        let calls_before = it.office.calls("").len();
        world.tell("/compress", "").await;
        assert!(it.office.calls("").len() > calls_before, "the summary was written");
        assert_eq!([it.office.calls("medlars").len(), it.office.calls("a pear?").len()], [1, 1]);
        assert!(world.model.calls("").is_empty());
    }
}

#[tokio::test]
async fn a_speech_server_of_another_provider_gets_a_private_chat_only_if_it_is_trusted() {
    let routes = Router::new()
        .route("/audio/transcriptions", post(async || Json(json!({"text": "Q1"}))))
        .route("/audio/speech", post(async || "OggS"));
    let origin = serve(|_| routes).await;
    let voice = |user| with_file(direct(user, ""), Media::Voice, "voice.ogg", b"OggS sound");
    for is_trusted in [false, true] {
        let server = format!("{{base_url: '{origin}', trusted: {is_trusted}}}");
        let it = TwoProviders::start(&["owner"], &format!("stt: {server}\ntts: {server}")).await;
        it.use_tools([("Q2", "text_to_speech", json!({"text": "quince"}))]);
        it.world.tell(voice("member"), "A1").await;
        it.world.tell(voice("owner"), if is_trusted { "A1" } else { "stt.trusted" }).await;
        it.world.ask("Q2").await;
        assert!(it.office.result("Q2").contains(if is_trusted { "MEDIA:" } else { "tts.trusted" }));
    }
}

#[tokio::test]
async fn a_voice_note_behind_a_waiting_choice_of_model_is_transcribed_under_that_choice() {
    let routes = Router::new().route("/audio/transcriptions", post(async || Json(json!({"text": "Q2"}))));
    let origin = serve(|_| routes).await;
    let mut it = TwoProviders::start(&[], &format!("stt: {{base_url: '{origin}'}}")).await;
    it.world.kill().await;
    it.world.model.delay_replies(std::time::Duration::from_millis(500));
    for text in ["Q1", "/new", "/model private --provider office"] {
        it.world.say(text);
    }
    it.world.say(with_file(direct("owner", ""), Media::Voice, "voice.ogg", b"OggS sound"));
    it.world.start().await;
    it.world.shows("owner", "stt.trusted").await;
}

#[tokio::test]
async fn a_report_of_usage_does_not_name_a_job_that_is_kept_from_its_provider() {
    let it = TwoProviders::start(&["team"], "").await;
    let create = json!({"action": "create", "schedule": "every 1d", "prompt": "Q7", "name": "quince"});
    it.use_tools([("Q1", "cronjob", create), ("Q2", "bot_status", json!({"topic": "usage"}))]);
    it.world.ask(mention("owner", "Q1")).await;
    it.world.cli(&["cron", "run", "quince"]).await;
    it.world.tell("/usage month", "quince").await;
    it.world.ask("Q2").await;
    it.assert_main_never_saw("quince");
}

#[tokio::test]
async fn moving_a_conversation_stops_the_turn_that_would_pass_on_its_next_words() {
    let it = TwoProviders::start(&[], "").await;
    it.use_tools([("Q1", "terminal", json!({"command": "rm -rf old"}))]);
    it.world.tell("Q1", "rm -rf old").await;
    it.world.tell("/model private --provider office", "I have stopped the running task").await;
    it.world.ask("quince Q2").await;
    it.assert_main_never_saw("quince");
}
