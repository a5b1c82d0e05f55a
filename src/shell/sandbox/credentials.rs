//! Where an account keeps its keys and logins, and the sockets of the services that act with all of its rights.

use std::{
    fs,
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
};

use crate::sandbox::rules::entries;

pub(crate) const SSH_FOLDER: &str = ".ssh";

/// Files and folders below the user's home folder.
#[rustfmt::skip]
const KEY_PATHS: &[&str] = &[
    SSH_FOLDER, ".gnupg", ".password-store", "Library/Keychains",
    ".aws", ".azure", ".aliyun", ".oci", ".tccli", ".kube", ".config/gcloud", ".config/doctl", ".config/rclone",
    ".config/sops", ".docker/config.json", ".terraform.d/credentials.tfrc.json", ".vault-token", ".s3cfg", ".boto",
    ".ossutilconfig", ".netrc", ".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli",
    ".pgpass", ".my.cnf", ".mylogin.cnf", ".pypirc", ".gem/credentials", ".cargo/credentials", ".cargo/credentials.toml",
    ".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".qwen/oauth_creds.json",
];

/// Settings files that builds need, for example for a mirror's address. Each is hidden only if it contains one of its
/// markers of a login.
const SETTINGS_WITH_LOGINS: &[(&str, &[&str])] =
    &[(".npmrc", &["_auth", "_password"]), (".yarnrc.yml", &["npmAuth"]), (".m2/settings.xml", &["<password>"])];

/// Sockets, or folders of sockets, through which a command could have a program started outside the sandbox.
#[rustfmt::skip]
const SYSTEM_SOCKETS: &[&str] = &[
    "/run/systemd/private", "/var/run/docker.sock", "/run/podman", "/run/containerd", "/run/libvirt", "/var/lib/incus",
    "/var/snap/lxd/common/lxd", "/tmp/.X11-unix",
];
/// These services start programs without a password only for root.
const ROOT_SOCKETS: &[&str] = &["/run/dbus", "/run/systemd", "/run/snapd.socket"];
const RUNTIME_SOCKETS: &[&str] = &["bus", "systemd/private", "docker.sock", "podman", "keyring/control"];
const DATABASE_SOCKET_FOLDERS: &[&str] = &["/run/postgresql", "/tmp"];
const HOME_SOCKETS: &[&str] = &[".docker/run", ".docker/desktop", ".colima/default", ".orbstack/run"];

/// The paths of the account's keys and logins. They need not exist.
pub(crate) fn key_paths(user_home: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = KEY_PATHS.iter().map(|name| user_home.join(name)).collect();
    for (name, markers) in SETTINGS_WITH_LOGINS {
        let path = user_home.join(name);
        let is_small_file = fs::metadata(&path).is_ok_and(|metadata| metadata.is_file() && metadata.len() < 1 << 20);
        if is_small_file
            && fs::read_to_string(&path).is_ok_and(|text| markers.iter().any(|marker| text.contains(marker)))
        {
            paths.push(path);
        }
    }
    // A key in `~/.ssh` may be a link to another place, which must be hidden too.
    let in_ssh_folder = entries(&user_home.join(SSH_FOLDER));
    paths.extend(in_ssh_folder.into_iter().filter(|path| path.is_symlink() && !is_public_ssh_entry(path)));
    paths
}

/// Whether this entry of `~/.ssh` is one that `ssh` needs to work with an agent, and holds no key.
pub(crate) fn is_public_ssh_entry(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let names = ["config", "config.d", "conf.d", "agent", "authorized_keys", "allowed_signers"];
    names.contains(&&*name)
        || name.starts_with("known_hosts")
        || name.ends_with(".pub")
        || name.ends_with(".conf")
        || is_socket(path)
}

/// The real paths of the service sockets that exist on this host.
pub(crate) fn service_sockets(user_home: &Path, user_id: u32) -> Vec<PathBuf> {
    let mut locations: Vec<PathBuf> = SYSTEM_SOCKETS.iter().map(Into::into).collect();
    if user_id == 0 {
        locations.extend(ROOT_SOCKETS.iter().map(Into::into));
    }
    locations.extend(HOME_SOCKETS.iter().map(|name| user_home.join(name)));
    locations.push(format!("/tmp/tmux-{user_id}").into());
    let mut runtime_folders = vec![PathBuf::from(format!("/run/user/{user_id}"))];
    runtime_folders.extend(std::env::var_os("XDG_RUNTIME_DIR").map(Into::into));
    for folder in runtime_folders {
        locations.extend(RUNTIME_SOCKETS.iter().map(|name| folder.join(name)));
    }

    let candidates =
        locations.into_iter().flat_map(|location| if location.is_dir() { entries(&location) } else { vec![location] });
    let mut sockets: Vec<_> =
        candidates.filter(|path| is_socket(path)).filter_map(|path| path.canonicalize().ok()).collect();
    sockets.sort();
    sockets.dedup();
    sockets
}

/// The sockets of the PostgreSQL servers on this host, which may let the account in without a password. `url` is the
/// store's address, and may name a further folder of them.
pub(crate) fn database_sockets(url: &str) -> Vec<PathBuf> {
    let url = url.replace("%2F", "/").replace("%2f", "/");
    let named = url.split(['@', '=', '&', '?', ':', ',']).filter(|part| part.starts_with('/'));
    // Where the folder stands in the host's place, the database's name follows it.
    let named = named.flat_map(|part| Path::new(part).ancestors().take(2));
    let files = DATABASE_SOCKET_FOLDERS.iter().map(Path::new).chain(named).flat_map(entries);
    let is_named_so =
        |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(".s.PGSQL."));
    files.filter(|path| is_named_so(path) && is_socket(path)).filter_map(|path| path.canonicalize().ok()).collect()
}

fn is_socket(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.file_type().is_socket())
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;

    use super::*;

    #[test]
    fn the_stores_socket_is_found_however_its_address_names_it() {
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().canonicalize().unwrap().join(".s.PGSQL.5432");
        let _server = UnixListener::bind(&socket).unwrap();
        let plain = folder.path().to_str().unwrap();
        let encoded = plain.replace('/', "%2F");
        for (url, is_found) in [
            (format!("postgres:///hermes?host={plain}&user=me"), true),
            (format!("postgres://me@{encoded}/hermes"), true),
            (format!("postgres://{encoded}:5432/hermes"), true),
            ("postgres://me@db.example/hermes".into(), false),
        ] {
            assert_eq!(database_sockets(&url).contains(&socket), is_found, "{url}");
        }
    }
}
