//! Any Markdown arrives in the platform's own markup.

use hermes_test_world::{
    World,
    model::{Reply, markers},
};
use proptest::{
    prelude::*,
    sample::{Index, select},
    strategy::ValueTree,
    test_runner::TestRunner,
};

use crate::runner::promises;

promises! {
    any_markdown_cut_at_any_point_fits_and_loses_no_word()
}

/// The fakes refuse what is too long or badly marked up, as the platforms do.
async fn any_markdown_cut_at_any_point_fits_and_loses_no_word(mut world: World) {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        " W ", " W 中文没有空格的句子🎉 ", "\n", "\n\n", "**", "*", "_", "~~", "`", "\n```rust\n", "\n```\n", "\n# ", "\n> ", "\n- ",
        "\n  1. ", "\n---\n", "[ W ](https://example.org/a_(b))", " <b>&amp;</b> ", " \\ ", " @everyone <@U1> ",
        "\n\n| W | W |\n|---|---|\n| W | `a\\|b` |\n\n",
    ];
    let pieces = prop::collection::vec((select(PIECES), prop_oneof![30 => Just(1), 1 => 1..400usize]), 1..120);
    let (answers, mut seeded) = ((pieces, any::<Index>()), TestRunner::deterministic());
    world.start().await;
    for round in 1..=12 {
        let (pieces, cut) = answers.new_tree(&mut seeded).unwrap().current();
        let (whole, mut numbers) = (pieces.iter().map(|(piece, times)| piece.repeat(*times)).collect::<String>(), 1..);
        let word = |c: char| if c == 'W' { format!("W{}", numbers.next().unwrap()) } else { c.to_string() };
        let answer =
            format!("W0 {}", whole.chars().take(cut.index(whole.chars().count() + 1)).map(word).collect::<String>());
        let before = world.service().read(|state| state.sent.len());
        let written = answer.clone();
        world.model.script(move |call| {
            if call.user_message().contains("write") { Reply::text(&written) } else { Reply::echo(call) }
        });
        world.tell("write", "W0").await;
        world.ask(format!("Q{round}").as_str()).await;
        let shown = world.service().read(|state| {
            state.sent[before..].iter().map(|message| message.text.clone()).collect::<Vec<_>>().join("\n")
        });
        let shown: std::collections::HashSet<_> = markers('W', &shown).into_iter().collect();
        let lost: Vec<_> = markers('W', &answer).into_iter().filter(|word| !shown.contains(word)).collect();
        assert!(lost.is_empty(), "{lost:?} of {answer}");
    }
}
