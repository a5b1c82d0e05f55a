//! `hermes setup` leads from the credentials to the first answer.

use hermes_test_world::{
    World, direct,
    setup::{forget_platform, type_credentials},
    terminal::Terminal,
};

use crate::runner::promises;

promises! {
    the_first_message_finds_the_owner_and_is_answered(People)
    running_it_again_with_enter_alone_changes_nothing(People)
}

async fn the_first_message_finds_the_owner_and_is_answered(mut world: World) {
    let (platform, secret) = (world.entry(), world.env[world.fake().secret_variable()].clone());
    let is_secret = platform.credentials.iter().any(|it| it.secret && it.variable == world.fake().secret_variable());
    let (right, owner) = (forget_platform(&mut world), world.user_id("owner"));
    let mistyped: Vec<_> =
        right.iter().map(|(question, value)| (*question, value.replace(&secret, &format!("{secret}x")))).collect();
    let mut terminal = Terminal::run(&world, &["setup", platform.name]);
    type_credentials(&mut terminal, platform, &mistyped);
    terminal.shows(world.fake().secret_variable());
    assert_eq!(world.read(".env"), "");
    terminal.answer("What now?", "over");
    type_credentials(&mut terminal, platform, &right);

    terminal.answer("Who owns the bot?", "");
    terminal.shows("Waiting for your message");
    world.say(direct("stranger", "Q9 \x1b[2J"));
    terminal.shows("wrote: Q9 [2J");
    terminal.answer("Is that you?", "");
    terminal.shows("Waiting for your message");
    world.say("Q1");
    terminal.shows(&owner);
    terminal.answer("Is that you?", "y");
    terminal.answer("Make that chat the home chat?", "");
    terminal.shows("hermes gateway install");
    let shown = &terminal.shown;
    assert!(!is_secret || !shown.contains(&secret), "{shown}");
    assert!(!shown.contains("could not be checked"), "{shown}");
    assert_eq!(terminal.exit_code(), 0);

    world.start().await;
    world.shows("owner", "A1").await;
    world.tell("/whoami", "Role: owner").await;
    world.cli(&["send", "--to", platform.name, "for the home"]).await;
    world.shows("owner", "for the home").await;
    assert_eq!(world.answers("owner"), [1]);
    assert_eq!(world.text("stranger"), "");
    assert!(!world.read(".env").contains(&world.user_id("stranger")));
    assert!(world.cli(&["pairing", "list"]).await.lines().all(|line| !line.ends_with("owner")));
}

async fn running_it_again_with_enter_alone_changes_nothing(world: World) {
    let before = "# mine\r\nHERMES_LANGUAGE = en\r\n";
    world.write(".env", before);
    let mut terminal = Terminal::run(&world, &["setup"]);
    terminal.answer("Add or change anything?", &format!("{} (set up)", world.entry().title));
    terminal.answer("Keep the present credentials?", "");
    terminal.shows("knows the bot as");
    terminal.answer("The bot has an owner", "");
    terminal.answer("Add or change anything?", "");
    assert_eq!((terminal.exit_code(), world.read(".env").as_str()), (0, before));
}
