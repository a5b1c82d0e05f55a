//! Each message is accepted once and answered once, in its own chat.

use hermes_test_world::{
    World, direct, mention,
    model::{Reply, markers},
    service::{Fault, Feature, IncomingMessage, OutgoingMessage},
};

use crate::{greeting::greet, reply_window::shows_at_last, runner::promises};

promises! {
    a_direct_chat_keeps_its_own_history(People)
    a_stranger_reaches_no_model_and_the_log_says_how_to_let_them_in(People)
    a_group_is_answered_only_when_it_mentions_the_bot(Groups)
    a_command_runs_behind_a_mention(People)
    a_message_is_acknowledged_before_it_is_answered()
    a_message_delivered_again_is_answered_once()
    a_turn_that_is_killed_is_answered_after_the_restart()
    a_long_answer_arrives_whole_and_in_order_through_rate_limits()
    a_lost_response_shows_once_or_says_that_it_may_repeat()
    a_message_that_can_never_be_sent_holds_up_nothing()
    the_models_text_notifies_nobody(Groups)
    an_approval_can_be_pressed_or_typed(People)
    messages_sent_while_the_gateway_was_off_are_answered_in_order(Backlog)
    refused_markup_arrives_as_plain_text(RefusesMarkup)
    a_typing_indicator_shows_while_the_bot_works(TypingIndicator)
    another_bot_is_ignored(Bots, Groups)
}

async fn a_direct_chat_keeps_its_own_history(mut world: World) {
    world.start().await;
    world.ask("我的猫叫像素 🐈 a < b & c Q1").await;
    world.ask("Q2").await;
    world.ask(direct("member", "Q3")).await;
    assert!(world.model.last("Q2").transcript().contains("我的猫叫像素 🐈 a < b & c"));
    assert!(!world.model.last("Q3").transcript().contains("像素"));
    assert_eq!(world.answers("owner"), [1, 2]);
}

async fn a_stranger_reaches_no_model_and_the_log_says_how_to_let_them_in(mut world: World) {
    world.start().await;
    world.say(direct("stranger", "Q1"));
    let line = world.logs("refused").await;
    world.ask("Q2").await;
    assert!(world.model.calls("Q1").is_empty() && world.answers("stranger").is_empty());

    world.write(".env", line.rsplit(' ').next().unwrap());
    world.restart().await;
    world.ask(direct("stranger", "Q3")).await;
    world.ask(direct("member", "Q4")).await;
}

async fn a_group_is_answered_only_when_it_mentions_the_bot(mut world: World) {
    world.start().await;
    if world.fake().has(Feature::Unmentioned) {
        world.say(IncomingMessage { mention: false, ..mention("owner", "Q1") });
    }
    world.ask(mention("owner", "walrus Q2")).await;
    world.ask(mention("member", "Q3")).await;
    assert_eq!(world.answers("team"), [2, 3]);
    assert!(world.model.last("Q2").user_message().ends_with("]\nwalrus Q2"), "the mention is taken out");
    assert!(!world.model.last("Q3").transcript().contains("walrus"), "each person has a session");
}

async fn a_command_runs_behind_a_mention(mut world: World) {
    world.start().await;
    world.tell(world.addressed("member", "/whoami"), "Role: member").await;
    assert!(world.model.calls("").is_empty());
}

async fn a_message_is_acknowledged_before_it_is_answered(mut world: World) {
    world.model.hold("Q1");
    world.start().await;
    world.say("Q1");
    world.model.asked("Q1").await;
    world.service().until("the acknowledgement", |state| state.unacknowledged.is_empty().then_some(())).await;
}

async fn a_message_delivered_again_is_answered_once(mut world: World) {
    world.start().await;
    let incoming = world.say("Q1");
    world.shows("owner", "A1").await;
    world.service().redeliver(&incoming);
    world.ask("Q2").await;
    world.set_clock(&(jiff::Timestamp::now() + jiff::SignedDuration::from_hours(7)).to_string());
    world.restart().await;
    world.service().redeliver(&incoming);
    world.ask("Q3").await;
    assert_eq!(world.answers("owner"), [1, 2, 3]);

    world.tell("Q3", "A3").await;
    assert_eq!(world.answers("owner"), [1, 2, 3, 3], "equal words in a new message are no repeat");
}

async fn messages_sent_while_the_gateway_was_off_are_answered_in_order(mut world: World) {
    world.start().await;
    world.ask("Q1").await;
    world.terminate().await;
    world.exit().await;
    world.say("Q2");
    world.say("Q3");
    world.start().await;
    world.ask("Q4").await;
    assert_eq!(world.answers("owner"), [1, 2, 3, 4]);
}

async fn a_turn_that_is_killed_is_answered_after_the_restart(mut world: World) {
    world.model.hold("Q1");
    world.start().await;
    world.say("Q1");
    world.model.asked("Q1").await;
    world.kill_and_restart().await;
    world.model.release();
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
    assert_eq!(markers('Q', &world.model.last("Q2").transcript()), [1, 2], "the question is in history once");
}

async fn a_long_answer_arrives_whole_and_in_order_through_rate_limits(mut world: World) {
    world.start().await;
    greet(&world).await;
    let code: String = (1..300).map(|n| format!("let W{n} = a[{n}] < b && c_{n}; // 注释\n")).collect();
    let tables: String = (300..306).map(|n| format!("| 名称 | 值 |\n|-|-|\n| W{n} | 1 |\n\n")).collect();
    let answer = format!("# W0\n\n```rust\n{code}```\n\n{tables}{}\n\n{}\n\nA1", "🎉".repeat(3000), "磁".repeat(5000));
    world.model.script(move |_| Reply::text(&answer));
    world.fail_sends([None, Some(Fault::RateLimit), Some(Fault::ServerError)]);
    world.say("Q1");
    shows_at_last(&world, "A1").await;
    let text = world.text("owner");
    assert_eq!(markers('W', &text), (0..306).collect::<Vec<_>>());
    assert_eq!((text.matches('🎉').count(), text.matches('磁').count()), (3000, 5000));
    assert!(text.contains("a[200] < b && c_200;"));
}

async fn a_lost_response_shows_once_or_says_that_it_may_repeat(mut world: World) {
    world.start().await;
    greet(&world).await;
    world.fail_sends([Some(Fault::LostResponse)]);
    world.ask("Q1").await;
    world.ask("Q2").await;
    let copies: Vec<OutgoingMessage> =
        world.sent_to("owner").into_iter().filter(|message| message.text.contains("A1")).collect();
    let labelled: Vec<bool> = copies.iter().map(|message| message.text.contains("Sent again")).collect();
    let shows_once = [Feature::SendKeys, Feature::ReplyKeys, Feature::ReadBack].iter().any(|it| world.fake().has(*it));
    assert_eq!(labelled, if shows_once { &[false][..] } else { &[false, true] });
}

async fn refused_markup_arrives_as_plain_text(mut world: World) {
    world.start().await;
    greet(&world).await;
    world.model.script(|_| Reply::text("**A1** is [here](https://example.com/x)"));
    world.fail_sends([Some(Fault::BadMarkup)]);
    assert!(world.ask("Q1").await.text.contains("A1 is here (https://example.com/x)"));
    assert_eq!(world.answers("owner"), [0, 1]);
}

async fn a_message_that_can_never_be_sent_holds_up_nothing(mut world: World) {
    world.start().await;
    greet(&world).await;
    world.fail_sends([Some(Fault::Forbidden)]);
    world.say("Q1");
    world.logs("could not deliver").await;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [0, 2]);
    if world.fake().has(Feature::People) {
        assert!(world.tell("/status", "1 failed").await.text.contains("Could not deliver"));
    }
}

async fn the_models_text_notifies_nobody(mut world: World) {
    world.start().await;
    let member = world.user_id("member");
    let calls = format!(
        "@everyone @here @room @all @所有人 @_all @member_user {member} <@{member}> <!channel> <at user_id=\"all\">all</at> <at id=all></at> \
         [member](tg://user?id={member})"
    );
    world
        .model
        .script(move |call| Reply::text(format!("{calls}\n\n`{calls}`\n\nA{}", markers('Q', &call.user_message())[0])));
    let rich = world.ask(mention("member", "Q1")).await;
    if world.fake().has(Feature::RefusesMarkup) {
        world.fail_sends([Some(Fault::BadMarkup)]);
    }
    let plain = world.ask(mention("member", "Q2")).await;
    assert_eq!((rich.pings, plain.pings), (vec![], vec![]));
}

async fn a_typing_indicator_shows_while_the_bot_works(mut world: World) {
    world.start().await;
    world.model.hold("Q1");
    world.say("Q1");
    assert_eq!(
        world.service().until("a typing indicator", |state| state.typing_indicators.first().cloned()).await,
        "owner"
    );
    world.model.release();
    world.shows("owner", "A1").await;
}

async fn another_bot_is_ignored(mut world: World) {
    world.set("GATEWAY_ALLOW_ALL_USERS", "true");
    world.start().await;
    world.say(mention("robot", "Q1"));
    let thread = world.ask(mention("member", "Q2")).await.thread;
    world.say(IncomingMessage { thread: thread.clone(), mention: false, ..mention("robot", "Q1") });
    world.ask(IncomingMessage { thread, ..mention("member", "Q3") }).await;
    assert!(world.model.calls("Q1").is_empty());
}

async fn an_approval_can_be_pressed_or_typed(mut world: World) {
    world.model.use_tools([("Q", "terminal", serde_json::json!({"command": "rm -rf a_b && echo '<*>'"}))]);
    world.set(&world.platform().variable("ALLOW_APPROVALS"), true);
    world.start().await;
    let prompt = world.tell(world.addressed("owner", "Q1"), "rm -rf a_b && echo '<*>'").await;
    world.tell(IncomingMessage { thread: prompt.thread, ..world.addressed("owner", "/deny") }, "A1").await;
    assert!(world.model.last("Q1").tool_result().unwrap().contains("denied"));
    if world.fake().has(Feature::Buttons) {
        let earlier = world.service().read(|state| state.sent.len());
        world.say(world.addressed("owner", "Q2"));
        let prompt = world
            .service()
            .until("buttons", |state| state.sent[earlier..].iter().find(|message| message.buttons.len() == 4).cloned())
            .await;
        let press = IncomingMessage {
            thread: prompt.thread.clone(),
            press: Some(prompt.clone()),
            ..world.addressed("owner", &prompt.buttons[0])
        };
        world.tell(press, "A2").await;
        assert!(world.model.last("Q2").tool_result().unwrap().contains("<*>"));
    }
}
