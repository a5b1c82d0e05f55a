//! Names the copies of erased text that must stay.

use hermes_base::{Home, backup_locations};
use walkdir::WalkDir;

use crate::cli::shared::console::warn_user;

/// Says where erased text can still be: a backup is kept on purpose, and the Python release's database is only read.
pub(crate) fn warn_of_remaining_copies(home: &Home) {
    let mut places = vec![backup_locations::BACKUPS_FOLDER, "sessions/saved", "state.db"];
    // A move to PostgreSQL leaves these as they were.
    if hermes_config::database_url(home).is_ok_and(|url| url.is_some()) {
        places.extend(hermes_store::STORE_FILES);
    }
    for place in places.into_iter().map(|name| home.join(name)) {
        if WalkDir::new(&place).into_iter().flatten().any(|entry| entry.file_type().is_file()) {
            warn_user(format_args!("{} was left as it is, and may hold a copy.", place.display()));
        }
    }
}
