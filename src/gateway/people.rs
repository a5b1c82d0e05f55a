//! What a running agent adds to the lists and decisions of `hermes_access`.

use anyhow::{Result, ensure};
use hermes_access::KnownPerson;
use hermes_base::notice_error;
use hermes_store::{Db, Handler, InboxEntry};
use hermes_types::Person;

use crate::{agent_settings::AgentSettings, runtime::Runtime};

impl Runtime {
    /// Shuts a person out, and stops their turns and commands. Their messages that wait are dropped when they come up.
    pub fn remove_person(&self, db: &Db, known: &KnownPerson, by: &Person) -> Result<()> {
        ensure!(known.person != *by, notice_error!("remove-self"));
        self.agent.latest().access.remove(db, known)?;
        let senders = [known.person.clone(), known.person.in_dashboard()];
        let (background, starters) = (self.services.background.clone(), senders.clone());
        db.after_commit(move || starters.iter().for_each(|starter| background.kill_started_by(starter)));
        let is_theirs = |entry: &&InboxEntry| senders.iter().any(|sender| entry.is_from(sender));
        db.started_entries(&Handler::Gateway)?.iter().filter(is_theirs).try_for_each(|entry| db.cancel_entry(entry))
    }
}

impl AgentSettings {
    /// An entry of `GATEWAY_ALLOWED_USERS` counts on every platform, also on those that are not served.
    pub fn serves(&self, person: &Person) -> bool {
        self.enabled_platforms.contains(&person.bot.platform())
    }

    /// The served platforms on which everybody is a member.
    pub fn open_platforms(&self) -> Vec<&'static str> {
        self.access.open_platforms().into_iter().filter(|platform| self.enabled_platforms.contains(platform)).collect()
    }
}
