//! People's ids, mentions, styles, quotations and edits on Signal.

use hermes_signal_fake::{Signal, number, time_of};
use hermes_test_world::{
    World, direct, eventually,
    files::PNG,
    mention,
    model::Reply,
    service::{Change, IncomingMessage, Media},
    with_file,
};
use serde_json::json;

#[tokio::test]
async fn an_allowlist_and_a_target_take_numbers_and_who_hides_theirs_goes_by_the_uuid() {
    let signal = Signal::default();
    signal.conditions().hidden_numbers.extend(["member", "stranger"]);
    let mut world = World::on(signal).await;
    world.set("SIGNAL_ALLOWED_USERS", [number("owner"), world.user_id("member"), number("stranger")].join(","));
    world.start().await;
    assert!(world.tell("/whoami", "Role: owner").await.text.contains(&world.user_id("owner")));
    world.ask(direct("member", "Q1")).await;
    world.say(direct("stranger", "Q2"));
    assert!(world.logs("refused").await.contains(&world.user_id("stranger")));
    world.cli(&["send", "--to", &format!("signal:{}", number("owner")), "A3"]).await;
    assert_eq!(world.answers("owner"), [3]);
}

#[tokio::test]
async fn mentions_and_styles_keep_their_places_after_an_emoji() {
    let world = World::started(Signal::default()).await;
    world.model.replies([Reply::text("# A1\n\n🎉 **a *b*** @stranger `c` \u{fffc}[d](https://example.com)")]);
    let question =
        world.say(IncomingMessage { names: Some("stranger"), ..mention("member", "🎉🎉 @stranger 好 Q1") });
    let sent = world.shows("team", "A1").await.raw;
    assert!(world.model.last("Q1").user_message().ends_with("🎉🎉 @stranger 好 Q1"));
    assert_eq!(sent["message"], "A1\n\n🎉 a b \u{fffc} c d (https://example.com)");
    assert_eq!(sent["textStyle"], json!(["0:2:BOLD", "9:1:ITALIC", "7:3:BOLD", "13:1:MONOSPACE"]));
    assert_eq!(sent["mention"], json!([format!("11:1:{}", world.user_id("stranger"))]));
    assert_eq!(sent["quoteTimestamp"], time_of(question.number));
    assert_eq!(sent["quoteAuthor"], world.user_id("member"));
}

#[tokio::test]
async fn a_second_edit_reaches_the_message_and_nobody_else_can_delete_it() {
    let world = World::started(Signal::default()).await;
    world.model.hold("Q1");
    world.say(mention("owner", "Q1"));
    world.model.asked("Q1").await;
    let waiting = world.say(mention("owner", "Q2"));
    world.say(IncomingMessage { change: Some(Change::Delete(waiting.number)), ..mention("member", "") });
    let edit = world.say(IncomingMessage { change: Some(Change::Edit(waiting.number)), ..mention("owner", "Q3") });
    world.say(IncomingMessage { change: Some(Change::Edit(edit.number)), ..mention("owner", "Q4") });
    world.logs_times("was changed", 2).await;
    world.model.release();
    world.shows("team", "A4").await;
    assert_eq!(world.answers("team"), [1, 4]);
}

#[tokio::test]
async fn envelopes_without_words_start_no_turn_and_what_is_to_be_seen_once_is_not_fetched() {
    let signal = Signal::default();
    let world = World::started(signal.clone()).await;
    let picture = json!([{"contentType": "image/png", "id": "4.bin", "size": PNG.len()}]);
    signal.conditions().envelopes.extend([
        ("typing", json!({"typingMessage": {"action": "STARTED", "timestamp": time_of(1)}})),
        ("receipt", json!({"receiptMessage": {"isRead": true, "timestamps": [1]}})),
        ("timer", json!({"dataMessage": {"timestamp": time_of(3), "message": null, "isExpirationUpdate": true}})),
        ("once", json!({"dataMessage": {"timestamp": time_of(4), "viewOnce": true, "attachments": picture}})),
    ]);
    ["typing", "receipt", "timer"].into_iter().for_each(|text| drop(world.say(text)));
    world.say(with_file("once".into(), Media::Picture, "dot.png", PNG));
    world.ask("Q1").await;
    assert_eq!(world.log().matches("signal: received").count(), 2);
    assert!(world.log().contains("`viewOnce` cannot be read"));
    assert!(world.service().read(|state| state.downloads.is_empty()));
}

#[tokio::test]
async fn a_message_has_a_reaction_while_the_bot_works_on_it() {
    let signal = Signal::default();
    let world = World::started(signal.clone()).await;
    let reaction = |index: usize| signal.conditions().reactions.get(index).cloned();
    world.model.hold("Q1");
    let question = world.say("Q1");
    let added = eventually("the reaction", || reaction(0)).await;
    assert_eq!((&added["targetTimestamp"], &added["remove"]), (&json!(time_of(question.number)), &json!(false)));
    world.model.release();
    assert_eq!(eventually("its removal", || reaction(1)).await["remove"], true);
}
