//! Voice notes are transcribed, and answers can be spoken.

use axum::{Json, Router, body::Bytes, http::HeaderMap, routing::post};
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, eventually, serve,
    service::{IncomingMessage, Media},
    with_file,
};
use serde_json::{Value, json};

fn voice(bytes: &[u8]) -> IncomingMessage {
    with_file("".into(), Media::Voice, "voice.ogg", bytes)
}

#[tokio::test]
async fn a_voice_note_is_not_fetched_when_nothing_could_transcribe_it() {
    let world = World::started(Telegram::default()).await;
    world.tell(voice(b"Q1"), "voice").await;
    world.ask("Q2").await;
    assert_eq!((world.model.calls("").len(), world.service().read(|state| state.downloads.len())), (1, 0));
    assert!(!world.model.last("Q2").json["tools"].to_string().contains("text_to_speech"));
}

#[tokio::test]
async fn commands_transcribe_and_speak() {
    let config =
        "stt:\n  command: grep Q '{input_path}'\ntts:\n  command: (printf OggS; cat {input_path}) > {output_path}\n";
    let world = World::started_with(Telegram::default(), config).await;
    world.model.use_tools([("Q1", "text_to_speech", json!({"text": "你好 $(id)"}))]);
    world.tell(voice(b"Q1"), "A1").await;
    assert_eq!(recording_in(&world.model.result("Q1")), "OggS你好 $(id)");
    world.tell(voice(b"mumble"), "could not make out").await;
    world.logs("check `stt` in config.yaml").await;
}

#[tokio::test]
async fn a_voice_note_answers_a_question() {
    let world = World::started_with(Telegram::default(), "stt:\n  command: cat {input_path}\n").await;
    world.model.use_tools([("Q1", "clarify", json!({"question": "Which city?"}))]);
    world.tell("Q1", "Which city?").await;
    world.tell(voice("杭州".as_bytes()), "A1").await;
    assert!(world.model.result("Q1").contains("杭州"));
}

#[tokio::test]
async fn a_server_transcribes_and_speaks() {
    let hear = async |headers: HeaderMap, form: Bytes| {
        let form = String::from_utf8_lossy(&form);
        let is_whole = ["filename=\"voice.ogg\"", "OggS sound", "small-ears"].iter().all(|part| form.contains(part));
        Json(json!({"text": if is_whole && headers["authorization"] == "Bearer ears-key" { " Q1 " } else { "" }}))
    };
    let speak = async |Json(body): Json<Value>| format!("OggS{}{}", body["voice"], body["input"]);
    let routes = Router::new().route("/v1/audio/transcriptions", post(hear)).route("/v1/audio/speech", post(speak));
    let origin = serve(|_| routes).await;
    let stt = format!("stt: {{base_url: '{origin}/v1', api_key: ears-key, model: small-ears}}");
    let world =
        World::started_with(Telegram::default(), &format!("{stt}\ntts: {{base_url: '{origin}/v1/', voice: nova}}"))
            .await;
    world.model.use_tools([("Q1", "text_to_speech", json!({"text": "hello"}))]);
    world.tell(voice(b"OggS sound"), "A1").await;
    assert_eq!(recording_in(&world.model.result("Q1")), r#"OggS"nova""hello""#);
}

#[tokio::test]
async fn the_python_releases_speech_settings_work_and_a_key_stays_with_its_provider() {
    let hear =
        async |headers: HeaderMap| Json(json!({"text": format!("Q1 {}", headers.contains_key("authorization"))}));
    let origin = serve(|_| Router::new().route("/v1/audio/transcriptions", post(hear))).await;
    let world = World::started_with(
        Telegram::default(),
        &format!("stt: {{provider: openai, openai: {{base_url: '{origin}/v1'}}}}"),
    )
    .await;
    world.tell(voice(b"OggS"), "A1").await;
    assert!(world.model.last("Q1").user_message().ends_with("Q1 false"));
}

#[tokio::test]
async fn local_speech_runs_whispers_program_and_never_falls_back_on_a_server() {
    use std::os::unix::fs::PermissionsExt;
    let mut world = World::on(Telegram::default()).await;
    let elsewhere = format!("openai: {{base_url: '{}/v1', api_key: k}}", serve(|_| Router::new()).await);
    world.write("config.yaml", format!("stt: {{provider: local, local: {{model: tiny, language: zh}}, {elsewhere}}}"));
    world.set("PATH", world.workdir().display());
    assert!(world.run(&["doctor"]).await.stdout.contains("pipx install openai-whisper"));

    let program = world.workdir().join("whisper");
    std::fs::write(&program, "#!/bin/sh\necho progress\necho \"Q1 $3 $9\" > \"$7/voice.txt\"\n").unwrap();
    std::fs::set_permissions(program, std::fs::Permissions::from_mode(0o755)).unwrap();
    world.set("PATH", format!("{}:/usr/bin:/bin", world.workdir().display()));
    world.start().await;
    world.tell(voice(b"OggS"), "A1").await;
    assert!(world.model.last("Q1").user_message().ends_with("[Voice note] Q1 tiny zh"));
}

fn recording_in(result: &str) -> String {
    std::fs::read_to_string(result.rsplit_once("MEDIA:").unwrap().1.trim_matches('"')).unwrap()
}

#[tokio::test]
#[ignore = "needs espeak-ng and a speech recogniser"]
async fn a_real_recording_is_transcribed() {
    let command = std::env::var("REAL_STT_COMMAND").expect("set REAL_STT_COMMAND, as docs/media.md describes");
    let world = World::started_with(Telegram::default(), &json!({"stt": {"command": command}}).to_string()).await;
    let spoken = ["-s", "140", "--stdout", "What is the weather like today?"];
    world.say(voice(&std::process::Command::new("espeak-ng").args(spoken).output().unwrap().stdout));
    let user_message = eventually("the transcript", || world.model.calls("[Voice note]").pop()).await.user_message();
    println!("{user_message}");
    assert!(user_message.to_lowercase().contains("weather"), "{user_message}");
}
