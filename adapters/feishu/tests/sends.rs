//! What becomes of a message after it is sent, asked of the adapter itself, since a send key lasts an hour.

use std::time::{Duration, SystemTime};

use hermes_adapter::{
    Adapter, AdapterContext, Address, Button, Form, MAX_BUTTONS, Markdown, MessageId, Outgoing, Place, ReadBack, Vars,
    net::Net,
};
use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, aside, in_thread, service::Fault};

async fn open(feishu: &Feishu) -> (World, Box<dyn Adapter>) {
    let world = World::on(feishu.clone()).await;
    let vars = Vars::from_iter(world.fake().env(&world.platform().origin));
    let net = Net::new(&vars, "NONE").unwrap();
    let adapter = (world.entry().open)(&AdapterContext { vars: &vars, net, data_dir: world.workdir(), menu: &[] });
    (world, adapter.unwrap())
}

fn message(place: &str, text: &str) -> Outgoing {
    Outgoing {
        to: Address { place: Place::split(place), kind: None, handle: None },
        reply_to: None,
        body: Markdown::parse(text),
        form: Form::Rich,
        buttons: Vec::new(),
        key: format!("key-{}", text.len()),
    }
}

#[tokio::test]
async fn a_card_holds_the_most_buttons_and_then_says_what_was_chosen() {
    let (world, adapter) = open(&Feishu::default()).await;
    let buttons = (0..MAX_BUTTONS).map(|n| Button { label: format!("模型 {n}"), command: format!("/model {n}") });
    let question = Outgoing { buttons: buttons.collect(), ..message("oc_owner", "Which?") };
    let id = adapter.send(&question).await.unwrap().unwrap();
    assert_eq!(world.sent_to("owner")[0].buttons.len(), MAX_BUTTONS);

    adapter.remove_buttons(&id, &Outgoing { body: Markdown::literal("模型 5"), ..question }).await.unwrap();
    let card = &world.sent_to("owner")[0];
    assert_eq!((card.text.as_str(), card.buttons.len()), ("模型 5", 0));
}

#[tokio::test]
async fn a_draft_has_the_id_by_which_reactions_name_it() {
    let (_world, adapter) = open(&Feishu::default()).await;
    let draft = adapter.open_draft(&message("oc_owner", "A1")).await.unwrap();
    assert_eq!(adapter.message_of_draft(&draft), Some(MessageId::new("om_bot1")));
}

#[tokio::test]
async fn a_message_whose_response_was_lost_is_found_in_a_chat_and_in_a_thread() {
    let (world, adapter) = open(&Feishu::default()).await;
    world.say(in_thread("owner", "hello"));
    for (place, text, id) in [("oc_owner", "**磁盘** 91%\n\n1. `df`", "om_bot1"), ("oc_team:omt_one", "好", "om_bot2")]
    {
        let (answer, since) = (message(place, text), SystemTime::now());
        assert_eq!(adapter.read_back(&answer, since).await.unwrap(), ReadBack::Absent);
        world.fail_sends([Some(Fault::LostResponse)]);
        assert!(adapter.send(&answer).await.is_err());
        assert_eq!(adapter.read_back(&answer, since).await.unwrap(), ReadBack::Arrived(Some(MessageId::new(id))));
    }
}

#[tokio::test]
async fn a_doubt_is_neither_an_arrival_nor_an_absence() {
    let feishu = Feishu::default();
    let (world, adapter) = open(&feishu).await;
    let before = SystemTime::now();
    adapter.send(&message("oc_owner", "Done")).await.unwrap();
    let after = SystemTime::now() + Duration::from_secs(1);
    for number in 0..200 {
        world.say(aside("member", &format!("chatter {number}")));
    }
    for (place, text, since, expected) in [
        ("oc_owner", "Other", after, ReadBack::Absent),
        ("oc_owner", "Done", after, ReadBack::Unknown),
        ("oc_owner", "Other", before, ReadBack::Unknown),
        ("oc_owner", "", after, ReadBack::Unknown),
        ("ou_member", "Other", after, ReadBack::Unknown),
        ("oc_team", "Other", before, ReadBack::Unknown),
    ] {
        assert_eq!(adapter.read_back(&message(place, text), since).await.unwrap(), expected, "{place} {text}");
    }
    feishu.tenant().lacks_group_message_scope = true;
    assert!(adapter.read_back(&message("oc_ops", "Other"), after).await.is_err());
}
