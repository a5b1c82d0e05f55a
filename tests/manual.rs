//! The manual's table of platforms says what the adapters and their fakes do.

use hermes_adapter::{Context, Vars, net::Net};

use crate::world::{World, service::Feature};

on_every_platform! {
    the_table_of_platforms_is_true
}

async fn the_table_of_platforms_is_true(world: World) {
    let (name, mut vars) = (world.fake.name(), Vars::default());
    world.env.iter().for_each(|(name, value)| vars.set(name, value));
    let context = Context { vars: &vars, net: Net::new(&vars, "NONE").unwrap(), data_dir: world.home(), menu: &[] };
    let adapter = (world.entry().open)(&context).unwrap();
    let (can, has) = (adapter.capabilities(), |feature| world.fake.has(feature));

    let rows = include_str!("../docs/platforms/README.md").lines().filter(|line| line.starts_with('|'));
    let rows: Vec<Vec<_>> = rows.map(|row| row.split('|').map(str::trim).collect()).collect();
    let column = rows[0].iter().position(|title| title.contains(&format!("({name}.md)"))).unwrap();
    let cell =
        |label: &str| rows.iter().find(|row| row[1] == label).unwrap_or_else(|| panic!("no row `{label}`"))[column];
    for (label, is_so) in [
        ("Threads", has(Feature::Threads)),
        ("Opens a thread on a mention", can.opens_threads),
        ("Reads a thread back", has(Feature::ReadsBack)),
        ("Buttons", can.buttons),
        ("Notifies a person", can.mentions),
        ("Sign of work", has(Feature::WorkSign)),
        ("Streams answers", can.drafts.is_some()),
        ("Hears edits", has(Feature::Edits)),
        ("Hears recalls", has(Feature::Recalls)),
        ("Transcribes voice itself", has(Feature::Transcripts)),
        ("Hears what was said while off", has(Feature::Backlog)),
        ("Drops a repeated send", can.key_lifetime.is_some()),
        ("Takes `!` for `/`", can.bang_commands),
    ] {
        assert_eq!(cell(label) != "No", is_so, "{label}");
    }
    assert_eq!(cell("Streams answers") == "If asked", can.drafts.is_some_and(|drafts| drafts.are_metered));
    let largest = if can.max_upload % (1 << 20) == 0 {
        (can.max_upload >> 20, "MiB")
    } else {
        (can.max_upload / 1_000_000, "MB")
    };
    assert_eq!(cell("Largest file out"), format!("{} {}", largest.0, largest.1));
}
