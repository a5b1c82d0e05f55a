//! Which mails of the inbox are new, whatever the server does with it.

use hermes_email_fake::{Email, mail_from};
use hermes_test_world::World;
use jiff::{SignedDuration, Timestamp};

fn question(number: u32) -> String {
    mail_from("owner", &format!("Message-ID: <{number}@people.test>\nIn-Reply-To: <one@people.test>\n\nQ{number}"))
}

fn hours_ago(hours: i64) -> Timestamp {
    Timestamp::now() - SignedDuration::from_hours(hours)
}

#[tokio::test]
async fn old_mail_is_not_answered_after_a_renumbering_or_when_it_is_moved_back() {
    let email = Email::default();
    email.mailbox().deliver_at(question(1), hours_ago(5));
    email.mailbox().deliver_at(question(2), hours_ago(4));
    let mut world = World::started(email.clone()).await;
    email.mailbox().deliver_at(question(1), hours_ago(5));
    email.mailbox().deliver_at(question(3), hours_ago(3));
    world.shows("owner", "A3").await;
    world.stop().await;

    email.mailbox().renumber();
    email.mailbox().deliver(question(4));
    world.start().await;
    world.shows("owner", "A4").await;
    assert_eq!(world.answers("owner"), [3, 4]);
}

#[tokio::test]
async fn a_server_without_idle_is_polled() {
    let email = Email::default();
    email.mailbox().lacks_idle = true;
    let world = World::started_with(email, "email: {poll_interval: 1}").await;
    world.ask("Q1").await;
    world.ask("Q2").await;
}

#[tokio::test]
async fn a_mail_that_the_server_will_not_hand_over_is_tried_again_and_then_holds_up_no_other() {
    let email = Email::default();
    let world = World::started(email.clone()).await;
    email.mailbox().damaged_uid = Some(1);
    email.mailbox().deliver(question(1));
    world.logs("damaged; trying again").await;
    email.mailbox().damaged_uid = Some(2);
    world.shows("owner", "A1").await;

    email.mailbox().deliver(question(2));
    email.mailbox().deliver(question(3));
    world.logs("UID 2 cannot be read").await;
    world.shows("owner", "A3").await;
}

#[tokio::test]
async fn a_strangers_large_mail_is_not_fetched_and_an_owners_is_cut() {
    let email = Email::default();
    let world = World::started(email.clone()).await;
    let filler = format!("{}\n", "A".repeat(76)).repeat(450_000);
    let rest = format!(
        "Content-Type: multipart/mixed; boundary=b\n\n--b\n\nQ1\n--b\nContent-Type: video/mp4\n\n{filler}--b--"
    );
    email.mailbox().deliver(mail_from("stranger", &rest));
    world.ask("Q2").await;
    assert!(email.mailbox().bytes_fetched < 1 << 20);

    email.mailbox().deliver(mail_from("owner", &rest));
    world.shows("owner", "A1").await;
    assert!(world.model.last("Q1").user_message().contains("which you cannot see"));
}
