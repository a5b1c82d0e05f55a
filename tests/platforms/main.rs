//! The suite that every adapter must pass. Each test runs on the platforms whose fakes have the features that it needs,
//! under the name `<platform>::<file>::<test>`.

// clippy.toml exempts only test functions, and not their helpers.
#![allow(clippy::unwrap_used)]

mod attachments;
mod buttons_and_reactions;
mod catching_up;
mod chinese;
mod connections;
mod crashes;
mod doctor;
mod drafts;
mod faults;
mod greeting;
mod manual;
mod markdown;
mod mentions;
mod messages;
mod names;
mod proxies;
mod pushes;
mod python_import;
mod quotes_and_edits;
#[path = "../registry.rs"]
mod registry;
mod reply_window;
mod routes;
mod runner;
mod setup;
mod threads;

use std::process::ExitCode;

fn main() -> ExitCode {
    runner::run(
        registry::fakes,
        &[
            attachments::SUITE,
            buttons_and_reactions::SUITE,
            catching_up::SUITE,
            chinese::SUITE,
            connections::SUITE,
            crashes::SUITE,
            doctor::SUITE,
            drafts::SUITE,
            faults::SUITE,
            manual::SUITE,
            markdown::SUITE,
            mentions::SUITE,
            messages::SUITE,
            names::SUITE,
            proxies::SUITE,
            pushes::SUITE,
            python_import::SUITE,
            quotes_and_edits::SUITE,
            routes::SUITE,
            setup::SUITE,
            threads::SUITE,
        ],
    )
}
