//! Names platforms, chats and people as their owners know them.

use anyhow::Result;
use hermes_access::pairing;
use hermes_adapter::{ChatKind, Place, text};
use hermes_base::notice;
use hermes_setup::platform::title_of;
use hermes_store::Db;
use hermes_types::{BotId, ChatRef, Person};

use crate::visit::Visit;

const MAX_NAME_CHARS: usize = 60;

impl Visit {
    /// `source` is a platform, a front end or `cron`.
    pub(crate) fn source_title(&self, source: &str) -> String {
        match self.agent.config.platforms.find(source) {
            Some(platform) => title_of(platform, self.language).into(),
            None => notice!(self.language, "dashboard-source", source = source),
        }
    }

    /// `target` is a chat or a thread as it prints.
    pub(crate) fn chat_title(&self, db: &Db, target: &str) -> Result<String> {
        let (bot, place) = target.split_once(':').unwrap_or((target, ""));
        let (source, bot) = (self.source_title(bot), BotId::from_stored(bot.into()));
        if bot.is_front_end() || place.is_empty() {
            return Ok(source);
        }
        // Ids may hold colons, so each could be the one before a thread.
        let ids = place.rmatch_indices(':').map(|(at, _)| text::head(place, at));
        for id in [place].into_iter().chain(ids) {
            let Some(known) = db.known_chat(&ChatRef { bot: bot.clone(), place: Place::chat(id) })? else { continue };
            return Ok(match (known.kind, &known.name) {
                (_, Some(_)) => format!("{source} {}", known.label()),
                (ChatKind::Direct, None) => notice!(self.language, "dashboard-direct-chat", platform = source),
                (ChatKind::Group, None) => notice!(self.language, "dashboard-group", platform = source, id = id),
            });
        }
        Ok(format!("{source} {}", text::preview(place, MAX_NAME_CHARS)))
    }

    pub(crate) fn name_of(&self, db: &Db, person: &Person) -> Result<String> {
        let person = person.signed_in_as();
        if person == Person::operator() {
            return Ok(notice!(self.language, "dashboard-operator"));
        }
        let name = match db.profile(&person)?.name {
            None => pairing::find(db, &person)?.and_then(|applicant| applicant.name),
            name => name,
        };
        Ok(text::preview(&name.unwrap_or_else(|| person.to_string()), MAX_NAME_CHARS))
    }
}
