//! Lets a turn go on when the model refuses its pictures.
//!
//! They are replaced in history by a vision model's description or by a note, so that no later turn fails on them.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use futures_util::future::join_all;
use tracing::warn;

use super::turn::Turn;
use crate::{
    agent, media,
    model::{self, Chore, Failure, Message},
    store::Db,
    usage::Purpose,
};

const DESCRIBE: &str = "Describe this picture in full for somebody who cannot see it, and copy out any text in it.";
const UNSEEN: &str = "[You cannot see this message's pictures. Say so if they matter.]";

pub fn may_be_at_fault(failure: Failure) -> bool {
    matches!(failure, Failure::Other | Failure::Filtered | Failure::TooLong)
}

/// Gives the history as it is stored from now on.
pub async fn replace(turn: &Arc<Turn>, history: &[Message]) -> Result<Vec<Message>> {
    let shown: Vec<PathBuf> = model::shown_pictures(history).into_iter().map(Into::into).collect();
    let described = join_all(shown.into_iter().map(|picture| describe(turn, picture))).await;
    let replace = move |turn: &Turn, db: &Db| {
        for (id, mut text, pictures) in db.questions_with_pictures(&turn.session.id)? {
            let found: Vec<_> = described.iter().flatten().filter(|(picture, _)| pictures.contains(picture)).collect();
            found.iter().for_each(|(_, description)| text.extend(["\n", description]));
            if found.len() < pictures.len() {
                text.extend(["\n", UNSEEN]);
            }
            db.replace_message(id, &Message::user(text))?;
        }
        db.history(&turn.session.id)
    };
    turn.step(replace).await
}

async fn describe(turn: &Turn, picture: PathBuf) -> Option<(PathBuf, String)> {
    let eyes = turn.gateway.models.set_for(Chore::Vision, turn.caller.origin.as_ref(), &turn.session)?;
    let description = media::look(&turn.meter(&eyes, Purpose::Vision), &picture, DESCRIBE).await;
    let description = description.inspect_err(|error| warn!("the vision model failed: {error:#}")).ok()?;
    let name = picture.file_name()?.display();
    let quoted = format!("Another model describes {name}:\n{}", agent::quoted(&description).trim_end());
    (!description.is_empty()).then_some((picture, quoted))
}
