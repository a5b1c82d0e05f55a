//! Pictures, documents and voice notes come in, and files go out.

use hermes_test_world::{
    World, direct,
    files::PNG,
    model::Reply,
    service::{Feature, Media, OutgoingMessage},
    with_file,
};

use crate::runner::promises;

promises! {
    a_picture_reaches_the_model(FilesIn)
    a_document_is_saved_under_a_safe_name(FilesIn)
    a_voice_note_is_transcribed_or_its_sender_is_told(FilesIn)
    files_are_sent_back(FilesOut)
}

async fn a_picture_reaches_the_model(mut world: World) {
    world.start().await;
    world.say(with_file(direct("stranger", "Q9"), Media::Picture, "dot.png", PNG));
    let sent = world.say(with_file("Q1".into(), Media::Picture, "dot.png", PNG));
    assert!(world.model.asked("Q1").await.json.to_string().contains("data:image/png;base64,"));
    assert!(
        world.service().read(|state| state.downloads.iter().all(|number| *number == sent.number)),
        "a stranger's is not fetched"
    );
}

async fn a_document_is_saved_under_a_safe_name(mut world: World) {
    world.start().await;
    world.say(with_file("".into(), Media::File, "../../季度 报告.csv", "季度,收入\n一,4242\n".as_bytes()));
    let user_message = world.model.asked(".csv").await.user_message();
    let home = world.home().display().to_string();
    assert!(
        user_message.contains(&home) && user_message.contains("报告.csv") && !user_message.contains("../"),
        "{user_message}"
    );
}

async fn a_voice_note_is_transcribed_or_its_sender_is_told(mut world: World) {
    world.start().await;
    world.say(with_file("".into(), Media::Voice, "voice.ogg", b"Q1"));
    world.shows("owner", if world.fake().has(Feature::Transcripts) { "A1" } else { "voice" }).await;
}

async fn files_are_sent_back(mut world: World) {
    let files = [(Media::File, "周报 1.pdf", b"%PDF-1.4 figures".as_slice()), (Media::Picture, "chart.png", PNG)];
    let mut answer = "A1".to_owned();
    for (_, name, bytes) in files {
        std::fs::write(world.workdir().join(name), bytes).unwrap();
        answer.push_str(&format!("\nMEDIA:\"~/work/{name}\""));
    }
    world.model.script(move |_| Reply::text(&answer));
    world.start().await;
    world.say("Q1");
    let sent =
        |messages: &[OutgoingMessage]| messages.iter().filter_map(|message| message.file.clone()).collect::<Vec<_>>();
    let sent =
        world.service().until("two files", |state| Some(sent(&state.sent)).filter(|files| files.len() == 2)).await;
    assert_eq!(
        sent.iter().map(|file| (file.kind, file.bytes.as_slice())).collect::<Vec<_>>(),
        files.map(|(kind, _, bytes)| (kind, bytes))
    );
    assert!(sent[0].name == "周报 1.pdf" && !world.text("owner").contains("MEDIA"));
}
