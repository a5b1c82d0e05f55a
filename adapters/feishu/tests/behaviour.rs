//! What is particular to Feishu over its long connection.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{
    World, direct, mention,
    model::{Reply, StreamedReply, markers},
    service::{Fault, IncomingMessage, Media, OutgoingMessage},
    with_file,
};
use serde_json::json;

fn in_thread(text: &str) -> IncomingMessage {
    IncomingMessage { thread: Some("plans".into()), ..mention("owner", text) }
}

/// The owner presses a button that stands for `command`, on a card in the thread `plans`.
pub(crate) fn press(command: &str) -> IncomingMessage {
    let value = json!({ "command": command, "chat": "oc_team", "thread": "omt_plans", "kind": "group" });
    let card = json!({ "body": { "elements": [{ "text": { "content": "Go" }, "behaviors": [{ "value": value }] }] } });
    let message = OutgoingMessage {
        chat: "team".into(),
        raw: json!({ "content": card.to_string() }),
        ..OutgoingMessage::default()
    };
    IncomingMessage { press: Some(message), ..in_thread("Go") }
}

#[tokio::test]
async fn a_token_that_ends_early_is_replaced_without_a_failed_send() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    world.start().await;
    world.ask(mention("member", "Q1")).await;
    assert_eq!(feishu.tenant().tokens_fetched, 1);

    feishu.tenant().token += 1;
    world.ask(mention("member", "Q2")).await;
    world.ask(mention("member", "Q3")).await;
    assert_eq!((world.answers("team"), feishu.tenant().tokens_fetched), (vec![1, 2, 3], 2));
    assert!(!world.log().contains("99991663"), "the outbox saw the stale token");
}

#[tokio::test]
async fn a_mention_of_everyone_or_of_someone_else_starts_no_turn() {
    let world = World::started(Feishu::default()).await;
    for text in ["@_all lunch Q1", "@member look Q2"] {
        world.say(IncomingMessage { mention: false, ..mention("owner", text) });
    }
    world.ask(mention("owner", "ask @member about Q3")).await;
    assert_eq!((world.answers("team"), world.model.calls("").len()), (vec![3], 1));
    assert!(world.model.last("Q3").user_message().ends_with("\nask @member about Q3"));
}

#[tokio::test]
async fn new_behind_a_mention_starts_a_new_session() {
    let world = World::started(Feishu::default()).await;
    world.ask(mention("member", "walrus Q1")).await;
    world.tell(mention("member", "/new"), "").await;
    world.ask(mention("member", "Q2")).await;
    assert!(!world.model.last("Q2").transcript().contains("walrus"));
    assert!(world.model.calls("/new").is_empty());
}

#[tokio::test]
async fn a_person_keeps_their_session_when_events_gain_a_user_id() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    world.start().await;
    world.ask("walrus Q1").await;
    feishu.tenant().gives_user_ids = true;
    world.ask("Q2").await;
    assert!(world.model.last("Q2").transcript().contains("walrus"));
}

#[tokio::test]
async fn a_person_listed_by_user_id_is_known_at_a_press_that_lacks_it() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    world.set("FEISHU_ALLOWED_USERS", "u_owner,on_member");
    feishu.tenant().gives_user_ids = true;
    world.start().await;
    world.ask(direct("member", "Q1")).await;
    world.ask(in_thread("Q2")).await;
    world.restart().await;
    assert_eq!(world.tell(press("/whoami"), "Role: owner").await.thread.as_deref(), Some("plans"));
}

#[tokio::test]
async fn a_press_gets_a_toast_in_both_languages_and_a_message_gets_none() {
    let feishu = Feishu::default();
    let world = World::started(feishu.clone()).await;
    world.ask(in_thread("Q1")).await;
    world.tell(press("/whoami"), "Role: owner").await;
    world.service().until("the acknowledgement", |state| state.unacknowledged.is_empty().then_some(())).await;
    let texts: Vec<_> = feishu.tenant().toasts.iter().map(|toast| toast["i18n"].clone()).collect();
    assert_eq!(texts, [json!({ "zh_cn": "已收到", "en_us": "Received" })]);
}

#[tokio::test]
async fn six_tables_arrive_once_even_if_the_markup_is_refused() {
    let world = World::started(Feishu::default()).await;
    let tables: String = (1..=6).map(|n| format!("| 名称 | 值 |\n|-|-|\n| W{n} | 正常 |\n\n")).collect();
    world.model.script(move |call| Reply::text(format!("{tables}A{}", markers('Q', &call.user_message())[0])));
    let rich = world.ask(mention("member", "Q1")).await;
    world.fail_sends([Some(Fault::BadMarkup)]);
    let plain = world.ask(mention("member", "Q2")).await;
    for (message, kind) in [(rich, "post"), (plain, "text")] {
        assert_eq!(message.raw["msg_type"], kind);
        assert_eq!(markers('W', &message.text), [1, 2, 3, 4, 5, 6]);
    }
    assert_eq!(world.answers("team"), [1, 2]);
}

#[tokio::test]
async fn an_event_in_parts_is_joined_and_acknowledged() {
    let world = World::started(Feishu::default()).await;
    let text = format!("{} Q1", "磁盘🎉".repeat(1000));
    world.ask(text.as_str()).await;
    assert!(world.model.last("Q1").user_message().ends_with(&text));
    world.service().until("the acknowledgement", |state| state.unacknowledged.is_empty().then_some(())).await;
}

#[tokio::test]
async fn a_message_that_was_deleted_is_still_answered() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    feishu.tenant().recalled.insert(1);
    world.start().await;
    world.ask(mention("member", "Q1")).await;
    assert_eq!(world.answers("team"), [1]);
}

#[tokio::test]
async fn a_job_reaches_a_person_and_a_thread_that_the_bot_has_not_heard_from() {
    let mut world = World::on(Feishu::default()).await;
    world.say(in_thread("hello"));
    world.service().change(|state| state.unacknowledged.clear());
    world.start().await;
    world.cli(&["cron", "create", "1s", "Q1", "--deliver", "feishu:oc_team:omt_plans,feishu:ou_member"]).await;
    assert_eq!(world.shows("team", "A1").await.thread.as_deref(), Some("plans"));
    world.shows("member", "A1").await;
}

#[tokio::test]
async fn the_typing_reaction_goes_however_the_turn_ends() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    world.start().await;
    world.model.replies([Reply::text("A1"), Reply::Status(401, "Incorrect API key".into())]);
    for is_stopped in [false, false, true] {
        world.model.hold("Q1");
        let id = format!("om_{}", world.say("Q1").number);
        world.service().until("the reaction", |_| feishu.tenant().reactions.contains(&id).then_some(())).await;
        if is_stopped {
            world.say("/stop");
        } else {
            world.model.release();
        }
        world.service().until("its removal", |_| feishu.tenant().reactions.is_empty().then_some(())).await;
    }
    world.shows("owner", "refused the key").await;
}

#[tokio::test]
async fn an_app_connects_before_it_is_published_and_answers_afterwards() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    feishu.tenant().unpublished = true;
    world.start().await;
    world.logs("publish a version").await;
    feishu.tenant().unpublished = false;
    world.ask(mention("member", "Q1")).await;
    assert!(!world.log().contains("secret-ticket"));
}

#[tokio::test]
async fn an_app_on_the_other_domain_is_told_which_to_set() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    feishu.tenant().app_is_on_lark = true;
    world.launch();
    assert!(world.logs("stopped").await.contains("FEISHU_DOMAIN=lark"));
}

/// The owner asks, and the first paragraph of the answer shows.
async fn start_answer(world: &mut World) -> StreamedReply {
    world.start_streaming().await;
    let model = world.model.stream_reply();
    world.say(in_thread("Q1"));
    model.write("A0 开头。\n\n");
    world.shows("team", "开头").await;
    model
}

#[tokio::test]
async fn a_card_goes_on_streaming_after_its_ten_minutes() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    let model = start_answer(&mut world).await;
    model.write("中间。\n\n");
    world.shows("team", "中间").await;
    feishu.tenant().cards[0].timed_out = true;
    model.write("后来。\n\n");
    let message = world.shows("team", "后来").await;
    assert!(message.is_open && message.thread.as_deref() == Some("plans"));
    model.finish("A1");
    assert!(!world.shows("team", "A1").await.is_open);
    assert_eq!(world.sent_to("team").len(), 1);
}

#[tokio::test]
async fn a_card_whose_receipt_is_lost_shows_once_and_is_finished() {
    let mut world = World::on(Feishu::default()).await;
    world.fail_sends([Some(Fault::LostResponse)]);
    start_answer(&mut world).await.finish("A1");
    world.shows("team", "A1").await;
    assert_eq!(world.sent_to("team").len(), 1);
}

#[tokio::test]
async fn a_card_that_can_be_neither_finished_nor_recalled_is_emptied() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    feishu.tenant().forbids_recalls = true;
    let model = start_answer(&mut world).await;
    world.service().change(|state| state.edit_faults = [Some(Fault::Forbidden)].into());
    model.finish("A1");
    world.shows("team", "A1").await;
    assert!(!world.shows("team", "…").await.is_open);
    assert_eq!(world.answers("team"), [0, 1]);
}

#[tokio::test]
async fn without_the_card_scope_the_answer_comes_whole_and_the_log_names_the_scope() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    feishu.tenant().lacks_card_scope = true;
    world.start_streaming().await;
    let model = world.model.stream_reply();
    world.say("Q1");
    model.write("A0 开头。\n\n");
    world.logs("cardkit:card:write").await;
    model.finish("A1");
    assert_eq!(world.shows("owner", "A1").await.raw["msg_type"], "post");
}

#[tokio::test]
async fn a_forwarded_chat_reaches_the_model_as_a_quotation() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    let forwarded = vec![direct("member", "磁盘 91%"), with_file(direct("stranger", ""), Media::File, "df.txt", b"91")];
    feishu.tenant().forwards.insert(1, forwarded);
    world.start().await;
    world.tell("", "").await;
    world.ask("Q1").await;
    let transcript = world.model.last("Q1").transcript();
    assert!(transcript.contains("磁盘 91%") && transcript.contains("cannot be opened: df.txt"), "{transcript}");
    assert!(!transcript.contains("Merged and Forwarded") && world.service().read(|state| state.downloads.is_empty()));
}

#[tokio::test]
async fn a_file_with_a_caption_reaches_the_model_also_when_it_is_quoted() {
    let world = World::started(Feishu::default()).await;
    let stock = |text| with_file(mention("owner", text), Media::File, "stock.csv", b"item,count\nquince,41\n");
    world.ask(stock("add these up Q1")).await;
    let unmentioned_message = world.say(IncomingMessage { mention: false, ..stock("look") });
    world.ask(IncomingMessage { quotes: Some(unmentioned_message.into()), ..mention("member", "Q2") }).await;
    for user_message in ["Q1", "Q2"] {
        assert!(world.model.last(user_message).transcript().contains("quince,41"), "{user_message}");
    }
}

#[tokio::test]
async fn a_contact_reaches_the_model_by_name_and_the_sender_of_what_cannot_be_read_is_told() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    feishu.tenant().raw_messages.insert(1, ("post", json!({ "content": 7 })));
    feishu.tenant().raw_messages.insert(2, ("share_user", json!({ "user_id": "ou_stranger" })));
    world.start().await;
    world.tell("", "cannot read this kind of message").await;
    assert!(world.model.calls("").is_empty());
    world.say("");
    world.model.asked("a contact").await;
    assert!(world.model.last("a contact").transcript().contains("stranger, ou_stranger"));
}

#[tokio::test]
async fn a_post_keeps_its_lines_and_what_follows_its_code() {
    let mut world = World::on(Feishu::default()).await;
    world.set("FEISHU_STREAMING", "false");
    world.start().await;
    world.model.script(|_| Reply::text("姓名：甲\n电话：1\n\n1. 运行\n   ```sh\n   ls\n   ```\n2. 完成 A1"));
    assert_eq!(world.ask("Q1").await.text, "姓名：甲\n电话：1\n\n1. 运行\n\n```sh\nls\n```\n\n2. 完成 A1");
}

#[tokio::test]
async fn an_answer_goes_to_the_chat_if_its_message_takes_no_reply() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    world.start().await;
    for (number, code) in (1..).zip([230050, 230054, 230071, 230072, 230111]) {
        feishu.tenant().refuses_replies = Some(code);
        assert_eq!(world.ask(in_thread(&format!("Q{number}"))).await.thread, None);
    }
    assert_eq!(world.answers("team"), [1, 2, 3, 4, 5]);
}

#[tokio::test]
async fn a_press_with_only_a_user_id_counts_as_its_senders() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    feishu.tenant().gives_user_ids = true;
    feishu.tenant().presses_lack_open_ids = true;
    world.start().await;
    world.ask(in_thread("Q1")).await;
    world.tell(press("/whoami"), "Role: owner").await;
}

/// The owner and then the member write in one thread. Gives all that the model reads for the member's message.
async fn two_speakers(world: &mut World) -> String {
    world.start().await;
    world.ask(in_thread("Q1")).await;
    world.ask(in_thread("Q2")).await;
    world.ask(IncomingMessage { user: "member", ..in_thread("Q3") }).await;
    world.model.last("Q3").transcript()
}

#[tokio::test]
async fn speakers_are_named_from_their_first_message_for_one_call_each() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    let read = two_speakers(&mut world).await;
    assert!(read.contains(", from member]") && read.contains("owner: Q2"), "{read}");
    assert!(world.model.last("Q1").transcript().contains(", from owner]"));
    assert_eq!(feishu.tenant().name_lookups, ["owner", "member"]);
}

#[tokio::test]
async fn without_the_scope_for_names_speakers_go_by_their_ids_and_no_more_calls_are_spent() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    feishu.tenant().lacks_contact_scope = true;
    let read = two_speakers(&mut world).await;
    assert!(read.contains(", from ou_member]") && read.contains("ou_owner: Q2"), "{read}");
    assert_eq!(feishu.tenant().name_lookups, ["owner"]);
}

#[tokio::test]
async fn a_name_that_never_comes_stops_no_answer() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    feishu.tenant().stalls_name_lookups = true;
    assert!(two_speakers(&mut world).await.contains(", from ou_member]"));
}

#[tokio::test]
async fn after_a_restart_a_reply_to_the_bot_needs_no_mention_and_a_reply_to_a_person_does() {
    let feishu = Feishu::default();
    let mut world = World::on(feishu.clone()).await;
    world.start().await;
    let user_message = world.say(mention("owner", "Q1"));
    world.shows("team", "A1").await;
    world.restart().await;
    feishu.tenant().replies_to_bot.insert(user_message.number + 2);
    world.say(IncomingMessage { mention: false, quotes: Some(user_message.into()), ..mention("owner", "Q2") });
    world.ask(IncomingMessage { mention: false, ..mention("owner", "Q3") }).await;
    assert!(world.model.calls("Q2").is_empty());
}
