//! Which proxy the variables choose, and what a wrong one is met with.

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World,
    model::Wire,
    proxy::{Kind, hide, is_answered_through, proxy_in},
};

#[tokio::test]
async fn telegram_takes_the_proxy_while_feishu_and_a_local_model_go_direct() {
    let mut world = World::on(Telegram::default()).await;
    let feishu = world.add(Feishu::default()).await;
    let proxy = proxy_in(&mut world, "ALL_PROXY", Kind::Socks).await;
    world.set("FEISHU_PROXY", "off");
    is_answered_through(&proxy, &mut world).await;
    feishu.ask("Q2").await;
    assert!(!proxy.reached(&feishu.origin) && !proxy.reached(&world.model.origin));
}

#[tokio::test]
async fn a_providers_proxy_can_be_its_own_or_switched_off() {
    let mut world = World::empty().await;
    let general = proxy_in(&mut world, "ALL_PROXY", Kind::Http).await;
    let own = proxy_in(&mut world, "ANTHROPIC_PROXY", Kind::Socks).await;
    world.use_wire(Wire::Messages);
    hide(&mut world, "ANTHROPIC_BASE_URL");
    world.cli(&["chat", "-q", "Q1"]).await;
    assert!(own.reached(&world.model.origin));

    world.use_wire(Wire::Responses);
    let for_models = proxy_in(&mut world, "HERMES_MODEL_PROXY", Kind::Socks).await;
    world.set("XAI_PROXY", "off");
    world.cli(&["chat", "-q", "Q2"]).await;
    assert!(!general.reached(&world.model.origin) && !for_models.reached(&world.model.origin));
}
