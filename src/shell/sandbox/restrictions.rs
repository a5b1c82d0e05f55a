//! The input from which each kind of sandbox builds its command line.

use std::path::PathBuf;

use crate::sandbox::{access::Access, rules::SandboxRules};

#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) struct Restrictions {
    pub rules: SandboxRules,
    /// The Unix sockets to which the program must not connect.
    pub sockets: Vec<PathBuf>,
    pub access: Access,
    /// Whether the program may list the names in hidden folders. Landlock needs that to list the folders above them.
    pub may_see_hidden_names: bool,
    pub user_home: PathBuf,
    pub user_id: u32,
    /// The value of the variable that `hidden_home` reads. There is none if the program may use its home.
    pub hidden_home: Option<String>,
    /// The folder that takes the place of `/tmp`, in a sandbox that can mount one.
    pub own_tmp: Option<PathBuf>,
    pub workdir: Option<PathBuf>,
    /// A folder for the sandbox's own files.
    pub cache: PathBuf,
}
