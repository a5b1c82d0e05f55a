//! Runs the agent for a turn, and sets it going again when the trouble is what it was sent: too much, pictures, or a
//! tool's result that a content filter refuses.

use std::sync::Arc;

use anyhow::Result;
use tracing::warn;

use super::{
    compaction::{Need, Window, compact},
    pictures,
    turn::Turn,
};
use crate::{
    agent::{Agent, Ending, steps_in},
    model::{self, Failure, Message},
    store::Db,
    usage::Purpose,
};

/// Each one halves the history.
const MAX_OVERFLOWS: u32 = 4;
/// A model may fetch again what was refused.
const MAX_WITHHOLDINGS: u32 = 3;

pub async fn answer(turn: &Arc<Turn>, mut window: Window) -> Result<Ending> {
    let (compression, model) = (turn.gateway.compression, turn.model());
    let room = compression.room(model.context_length(), window.prompt.tokens());
    let (mut max_steps, mut max_tokens) = (turn.gateway.max_steps, room.map_or(u64::MAX, |room| room.tokens));
    let (mut overflows, mut withholdings) = (0, 0);
    loop {
        let agent = Agent { model: turn.meter(&model, Purpose::Answer), prompt: &window.prompt, max_steps, max_tokens };
        let ending = agent.answer(&mut window.history, turn).await?;
        let (steps, has_pictures) = (steps_in(&window.history), !model::shown_pictures(&window.history).is_empty());
        // A request that is still too long after one compaction may be so for its pictures.
        let may_shrink = overflows < if has_pictures { 1 } else { MAX_OVERFLOWS };
        // Pictures that came before the last step have passed the filter once.
        let suspects_results = !has_pictures || matches!(window.history.last(), Some(Message::Tool { .. }));
        match (&ending, room) {
            (Ending::Full, Some(room)) => {
                window = Box::pin(compact(turn, window, room, Need::Precaution)).await?;
                max_tokens = room.after_compacting(&window.history);
            }
            (Ending::Failed(error), Some(room)) if error.kind == Failure::TooLong && may_shrink => {
                warn!("{}: going on with less: {error}", turn.entry.lane);
                let (size, named) = (window.tokens(), error.context_length);
                let room = named.and_then(|context| compression.room(context, window.prompt.tokens())).unwrap_or(room);
                let room = compression.room_of(room.tokens.min(size / 2));
                window = Box::pin(compact(turn, window, room, Need::Overflow)).await?;
                overflows += 1;
                if window.tokens() >= size && !has_pictures {
                    return Ok(ending);
                }
            }
            (Ending::Failed(error), _)
                if error.kind == Failure::Filtered
                    && suspects_results
                    && withholdings < MAX_WITHHOLDINGS
                    && let Some(history) = turn.step(withhold_results).await? =>
            {
                warn!("{}: going on without tool results: {error}", turn.entry.lane);
                window.history = history;
                withholdings += 1;
            }
            (Ending::Failed(error), _) if has_pictures && pictures::may_be_at_fault(error.kind) => {
                warn!("{}: going on without pictures: {error}", turn.entry.lane);
                window.history = Box::pin(pictures::replace(turn, &window.history)).await?;
            }
            _ => return Ok(ending),
        }
        // Steps that are now in the summary still count.
        max_steps = max_steps.saturating_sub(steps.saturating_sub(steps_in(&window.history)));
    }
}

/// Gives what is sent from now on, unless no result was left. If the turn is refused all the same, this goes with it.
fn withhold_results(turn: &Turn, db: &Db) -> Result<Option<Vec<Message>>> {
    let mut live = db.live(&turn.session.id)?;
    if !live.withhold_results() {
        return Ok(None);
    }
    db.save_compaction(&turn.session.id, &live.compaction)?;
    Ok(Some(live.into_history()))
}
