//! Making the bot by a QR code.

use hermes_test_world::{World, setup::forget_platform, terminal::Terminal};
use hermes_wecom_fake::WeCom;

#[tokio::test(flavor = "multi_thread")]
async fn a_scan_gives_the_keys_and_the_first_message_finds_the_owner() {
    let mut world = World::on(WeCom::default()).await;
    let keys = forget_platform(&mut world);
    let mut terminal = Terminal::run(&world, &["setup", "wecom"]);
    terminal.answer("How do you want to connect the bot?", "Scan");
    terminal.shows("https://work.weixin.qq.com/ai/qc/c?s=1");
    terminal.answer("Who owns the bot?", "");
    terminal.shows("Waiting for your message");
    world.say("Q1");
    terminal.answer("Is that you?", "y");
    terminal.answer("Make that chat the home chat?", "");
    terminal.shows("hermes gateway install");
    assert!(keys.iter().all(|(_, value)| world.read(".env").contains(value)));
    assert!(!terminal.shown.contains(&keys[1].1));
}
