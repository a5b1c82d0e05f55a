//! Drives the real program against fake platforms and a scripted model.

// clippy.toml exempts only test functions, and not the world that they run in.
#![allow(clippy::unwrap_used)]

/// Makes a test of each promise, which is a function of a world, on each platform.
macro_rules! on_every_platform {
    ($($promise:ident)*) => {
        on_every_platform!("current_thread": $($promise)*);
    };
    ($flavor:tt: $($promise:ident)*) => {
        on_every_platform!(feishu::Feishu, $flavor: $($promise)*);
        on_every_platform!(telegram::Telegram, $flavor: $($promise)*);
        on_every_platform!(discord::Discord, $flavor: $($promise)*);
        on_every_platform!(slack::Slack, $flavor: $($promise)*);
        on_every_platform!(matrix::Matrix, $flavor: $($promise)*);
        on_every_platform!(dingtalk::DingTalk, $flavor: $($promise)*);
        on_every_platform!(wecom::WeCom, $flavor: $($promise)*);
    };
    ($platform:ident::$fake:ident, $flavor:tt: $($promise:ident)*) => {
        mod $platform {
            use crate::world::{World, fakes::$platform::$fake};
            $(
                #[tokio::test(flavor = $flavor)]
                async fn $promise() {
                    super::$promise(World::on($fake::default()).await).await;
                }
            )*
        }
    };
}

/// Makes a test of a promise about a feature on each of the named platforms, which must be all that have it.
macro_rules! on_platforms_with {
    ($feature:ident: $promise:ident: $($platform:ident::$fake:ident)*) => {
        mod $promise {
            use crate::world::{World, fakes, service::Feature};
            $(
                #[tokio::test]
                async fn $platform() {
                    super::$promise(World::on(fakes::$platform::$fake::default()).await).await;
                }
            )*

            #[test]
            fn is_tested_wherever_it_applies() {
                assert_eq!(fakes::names_with(Feature::$feature), [$(stringify!($platform)),*]);
            }
        }
    };
}

/// Makes a test of each promise on each wire of models. Its world is on Telegram, has a home chat, and is not started.
macro_rules! on_every_wire {
    ($($promise:ident)*) => {
        on_every_wire!(chat_completions, ChatCompletions: $($promise)*);
        on_every_wire!(messages, Messages: $($promise)*);
        on_every_wire!(responses, Responses: $($promise)*);
    };
    ($module:ident, $wire:ident: $($promise:ident)*) => {
        mod $module {
            use crate::world::{World, fakes::telegram::Telegram, model::Wire};
            $(
                #[tokio::test]
                async fn $promise() {
                    let mut world = World::on(Telegram::default()).await;
                    world.set("TELEGRAM_HOME_CHANNEL", world.fake.chat_id("ada"));
                    world.speak(Wire::$wire);
                    super::$promise(world).await;
                }
            )*
        }
    };
}

mod access;
mod adapters;
mod approvals;
mod backends;
mod backups;
mod benchmarks;
mod busy;
mod chats;
mod clocks;
mod command_line;
mod command_order;
mod commands;
mod compaction;
mod config;
mod crashes;
mod damaged_rows;
mod delegation;
mod delivery;
mod disks;
mod doctor;
mod documents;
mod drafts;
mod enclosures;
mod erasing;
mod fallbacks;
mod files;
mod first_run;
mod floods;
mod formats;
mod job_settings;
mod jobs;
mod known;
mod learning;
mod limits;
mod local_servers;
mod manual;
mod mcp;
mod media;
mod memory;
mod models;
mod monitor;
mod outages;
mod outbox;
mod owners;
mod pipeline;
mod platforms;
mod privacy;
mod prompts;
mod providers;
mod proxies;
mod python_settings;
mod real_model;
mod refusals;
mod reload;
mod replies;
mod rich;
mod running;
mod sandbox;
mod scheduling;
mod scripts;
mod service;
mod sessions;
mod settings;
mod setup;
mod skills;
mod soak;
mod takeover;
mod terminal;
mod traces;
mod usage;
mod web;
mod world;
