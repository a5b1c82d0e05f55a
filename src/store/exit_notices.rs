//! Exit notices: messages that are sent only if the process ends before the background command that they are about.

use anyhow::Result;
use hermes_types::{BotId, OutgoingMessage};

use crate::{columns::Json, db::Db, handler::Handler};

impl Db {
    pub fn add_exit_notice(&self, id: &str, outgoing: &OutgoingMessage) -> Result<()> {
        self.execute(
            "INSERT INTO exit_notices VALUES (?, ?, ?)",
            (id, Handler::of(&outgoing.to).column(), Json(outgoing)),
        )
    }

    pub fn delete_exit_notice(&self, id: &str) -> Result<()> {
        self.execute("DELETE FROM exit_notices WHERE id = ?", [id])
    }

    /// Deletes and returns the handler's notices for the bots that `is_chosen` picks.
    pub fn take_exit_notices(
        &self,
        handler: &Handler,
        is_chosen: impl Fn(&BotId) -> bool,
    ) -> Result<Vec<OutgoingMessage>> {
        let sql = "SELECT id, message FROM exit_notices WHERE terminal = ?";
        let mut notices: Vec<(String, OutgoingMessage)> =
            self.all(sql, [handler.column()], |row| Ok((row.get(0)?, row.json(1)?)))?;
        notices.retain(|(_, outgoing)| is_chosen(&outgoing.to.bot));
        notices.into_iter().map(|(id, outgoing)| self.delete_exit_notice(&id).map(|()| outgoing)).collect()
    }
}
