//! The sandbox for macOS: a Seatbelt profile for `sandbox-exec`.

use hermes_base::backup_locations;

use crate::{
    argv::argv,
    sandbox::{hidden_home::HIDDEN_HOME_VARIABLE, restrictions::Restrictions, rules::Permission},
};

/// In a profile, the last rule that matches applies. Paths are passed as parameters, so that they need no quoting.
pub(crate) fn command(restrictions: &Restrictions) -> Vec<String> {
    let backups = restrictions.user_home.join(backup_locations::BACKUP_PREFIX);
    let mut rules = vec![("deny file-read-data file-write*", "prefix", backups.as_path())];
    let parents = restrictions.rules.renamable_parents();
    for (path, permission) in restrictions.rules.sorted() {
        let actions: &[&str] = match permission {
            Permission::Hidden => &["deny file-read-data file-write*"],
            Permission::Read => &["allow file-read-data", "deny file-write*"],
            Permission::Write => &["allow file-read-data file-write*"],
        };
        rules.extend(actions.iter().map(|action| (*action, "subpath", path)));
    }
    rules.extend(parents.into_iter().map(|path| ("deny file-write-unlink", "literal", path)));
    rules.extend(restrictions.sockets.iter().map(|path| ("deny network-outbound", "literal", path.as_path())));

    let mut command_line = argv(&["/usr/bin/env"]);
    command_line.extend(restrictions.hidden_home.iter().map(|home| format!("{HIDDEN_HOME_VARIABLE}={home}")));
    command_line.push("/usr/bin/sandbox-exec".into());
    let mut profile = "(version 1) (allow default)".to_owned();
    for (number, (action, filter, path)) in rules.into_iter().enumerate() {
        profile.push_str(&format!(" ({action} ({filter} (param \"P{number}\")))"));
        command_line.extend(["-D".into(), format!("P{number}={}", path.display())]);
    }
    [command_line, vec!["-p".into(), profile]].concat()
}
