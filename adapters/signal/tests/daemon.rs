//! What goes wrong with signal-cli is named, with its remedy.

use hermes_signal_fake::{Conditions, Signal, number};
use hermes_test_world::{
    World, direct,
    doctor::Report,
    mention,
    proxy::{Kind, hide, proxy_in},
    service::Fault,
};

#[tokio::test]
async fn doctor_names_a_refused_host_another_api_an_old_version_and_a_changed_safety_number() {
    let signal = Signal::default();
    let world = World::on(signal.clone()).await;
    let sound = Conditions::default;
    for (conditions, status, words) in [
        (Conditions { refuses_host: true, ..sound() }, "failure", ["421", "--http"]),
        (Conditions { is_rest_wrapper: true, ..sound() }, "failure", ["signal-cli-rest-api", "daemon --http"]),
        (Conditions { is_outdated: true, ..sound() }, "failure", ["no longer accepts", "latest release"]),
        (Conditions { untrusted: vec!["member"], ..sound() }, "warning", [&world.user_id("member"), "`trust`"]),
    ] {
        *signal.conditions() = conditions;
        Report::of(&world, &[]).await.has("signal", status, &words);
    }
}

#[tokio::test]
async fn no_proxy_sees_a_daemon_on_this_machine_and_doctor_warns_of_one_elsewhere() {
    let mut world = World::on(Signal::default()).await;
    let proxy = proxy_in(&mut world, "ALL_PROXY", Kind::Http).await;
    world.start().await;
    world.ask("Q1").await;
    assert!(!proxy.reached(&world.platform().origin));

    world.stop().await;
    hide(&mut world, "SIGNAL_");
    Report::of(&world, &[]).await.has("signal", "warning", &["no password"]);
}

#[tokio::test]
async fn a_changed_safety_number_is_named_both_ways_and_the_rest_of_a_group_is_answered_once() {
    let signal = Signal::default();
    signal.conditions().untrusted.push("member");
    let world = World::started(signal).await;
    world.say(direct("member", "Q1"));
    assert!(world.logs("safety number").await.contains(&world.user_id("member")));
    let output = world.run(&["send", "--to", &world.target("member"), "hello"]).await;
    assert!(output.code == 1 && format!("{}{}", output.stdout, output.stderr).contains("`trust`"));

    world.ask(mention("owner", "Q2")).await;
    world.ask(mention("owner", "Q3")).await;
    assert_eq!(world.answers("team"), [2, 3]);
}

#[tokio::test]
async fn a_captcha_is_named_with_its_challenge_and_the_answer_waits() {
    let signal = Signal::default();
    signal.conditions().captcha = Some("c4a11e96e");
    let world = World::started(signal).await;
    world.fail_sends([Some(Fault::RateLimit)]);
    world.ask("Q1").await;
    assert!(world.logs("submitRateLimitChallenge").await.contains("c4a11e96e"));
}

#[tokio::test]
async fn a_daemon_that_serves_another_number_is_reported() {
    let signal = Signal::default();
    signal.conditions().serves_one_account = true;
    let mut world = World::on(signal).await;
    world.set("SIGNAL_ACCOUNT", number("member"));
    world.start().await;
    world.ask(mention("owner", "Q1")).await;
    world.logs("another number than SIGNAL_ACCOUNT").await;
}
