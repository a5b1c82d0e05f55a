//! `/busy`: shows or sets what becomes of a message that comes during a turn.

use anyhow::{Context as _, Result};
use hermes_base::notice;
use hermes_config::set_keys;

use crate::{
    commands::context::{Context, EffectContext},
    settings::BusyMode,
};

/// Each mode with its name in the settings, and a Chinese word for it.
const MODES: [(BusyMode, &str, &str); 3] = [
    (BusyMode::Queue, "queue", "排队"),
    (BusyMode::Steer, "steer", "引导"),
    (BusyMode::Interrupt, "interrupt", "打断"),
];

pub(crate) fn busy(cx: &Context<'_>) -> Result<Option<String>> {
    if named(cx.arguments).is_some() {
        return cx.queue_effects(cx.incoming.text.clone());
    }
    Ok(Some(format!("{}\n\n{}", describe(cx), notice!(cx.language, "busy-usage", slash = cx.slash()))))
}

/// The mode holds at once, since a terminal does not watch `config.yaml`, and the gateway notices only after a moment.
pub(crate) fn set_mode(cx: &EffectContext<'_>) -> Result<Option<String>> {
    let (mode, name) = named(cx.arguments).context("there is no such mode")?;
    set_keys(&cx.agent.config.home.config_file(), &[("display.busy_input_mode", name.into())])?;
    *cx.agent.busy_mode.lock() = mode;
    Ok(Some(format!("{} {}", notice!(cx.language, "busy-saved"), describe(cx))))
}

fn named(typed: &str) -> Option<(BusyMode, &'static str)> {
    let is_meant = |(_, name, chinese): &(_, &str, &str)| typed.eq_ignore_ascii_case(name) || typed == *chinese;
    MODES.into_iter().find(is_meant).map(|(mode, name, _)| (mode, name))
}

fn describe<Database>(cx: &Context<'_, Database>) -> String {
    let present = *cx.agent.busy_mode.lock();
    let name = MODES.into_iter().find(|(mode, ..)| *mode == present).map_or("queue", |(_, name, _)| name);
    notice!(cx.language, "busy-mode", mode = name)
}
