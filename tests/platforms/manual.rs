//! The manual's table of platforms says what the adapters and their fakes do, and the READMEs' tables agree with it.

use hermes_test_world::{World, service::Feature};

const MANUAL: &str = include_str!("../../docs/platforms/README.md");

use crate::runner::promises;

promises! {
    the_table_of_platforms_is_true()
    ; alone:
    the_readmes_say_of_each_platform_what_the_manual_does
}

async fn the_table_of_platforms_is_true(world: World) {
    let (name, can) = (world.fake().name(), world.platform().capabilities());
    let has = |feature| world.fake().has(feature);

    let cell = |label| in_manual(name, label);
    for (label, is_so) in [
        ("Threads", has(Feature::Threads)),
        ("Opens a thread on a mention", can.opens_threads),
        ("Reads a group or a thread back", has(Feature::ThreadHistory)),
        ("Reads a group or a thread back", can.reads_history),
        ("Names its groups", has(Feature::GroupNames)),
        ("Lists its groups", has(Feature::GroupList)),
        ("Buttons", can.buttons),
        ("Notifies a person", can.mentions),
        ("Sees reactions", can.reactions),
        ("Sees reactions", has(Feature::Reactions)),
        ("Looks before sending again", has(Feature::ReadBack)),
        ("Setup by QR code", world.entry().guide.qr_login.is_some()),
        ("Typing indicator", has(Feature::TypingIndicator)),
        ("Streams answers", can.drafts.is_some()),
        ("Sees edited messages", has(Feature::Edits)),
        ("Sees deleted messages", has(Feature::Deletions)),
        ("Transcribes voice itself", has(Feature::Transcripts)),
        ("Catches up after downtime", has(Feature::Backlog)),
        ("Drops a repeated send", can.key_lifetime.is_some()),
        ("Takes `!` for `/`", can.bang_commands),
    ] {
        assert_eq!(cell(label) != "No", is_so, "{label}");
    }
    assert_eq!(cell("Streams answers") == "If asked", can.drafts.is_some_and(|drafts| drafts.are_metered));
    let largest = match can.max_upload {
        0 => "No".to_owned(),
        bytes if bytes % (1 << 20) == 0 => format!("{} MiB", bytes >> 20),
        bytes => format!("{} MB", bytes / 1_000_000),
    };
    assert_eq!(cell("Largest file out"), largest);
}

async fn the_readmes_say_of_each_platform_what_the_manual_does() {
    let [english, chinese] = [include_str!("../../README.md"), include_str!("../../README.zh-CN.md")].map(rows);
    let labels = english.iter().find(|row| row[0] == "Platform").unwrap();
    for title in rows(MANUAL).iter().filter(|row| row[0].is_empty()).flat_map(|row| &row[1..]) {
        let name = title.split_once("](").unwrap().1.trim_end_matches(".md)");
        let page = format!("(docs/platforms/{name}.md)");
        let [english, chinese] =
            [&english, &chinese].map(|rows| rows.iter().find(|row| row[0].ends_with(&page)).unwrap());
        assert_eq!((english.len(), chinese.len()), (labels.len(), labels.len()), "{name}");
        for (column, label) in labels.iter().enumerate().skip(1) {
            let (said, truth) = (english[column], in_manual(name, label));
            // The manual may say how it is done, where the README only says that it is.
            let is_plain_yes = said == "Yes" && ["Cards", "Edits", "Streams"].contains(&truth);
            assert!(said == truth || is_plain_yes, "{name}, {label}: {said}");
            assert_eq!(
                (["支持", "是"].contains(&chinese[column]), ["不支持", "否"].contains(&chinese[column])),
                (said == "Yes", said == "No"),
                "{name}, {label}"
            );
        }
    }
}

fn in_manual(platform: &str, label: &str) -> &'static str {
    let page = format!("({platform}.md)");
    let is_its_table = |table: &&str| table.starts_with("| |") && table.contains(&page);
    let rows = rows(MANUAL.split("\n\n").find(is_its_table).expect("a column in the manual's table"));
    let column = rows[0].iter().position(|title| title.contains(&page)).unwrap();
    rows.iter().find(|row| row[0] == label).unwrap_or_else(|| panic!("no row `{label}`"))[column]
}

/// The cells of every table on a page.
fn rows(page: &'static str) -> Vec<Vec<&'static str>> {
    let rows = page.lines().filter_map(|line| line.strip_prefix('|')?.strip_suffix('|'));
    rows.map(|row| row.split('|').map(str::trim).collect()).collect()
}
