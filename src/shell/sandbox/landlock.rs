//! The sandbox for Linux where user namespaces are forbidden, as on Ubuntu 24.04 and in a container. hermes starts
//! itself as `hermes confine`, which gives up its rights and then executes the command.
//!
//! Landlock rules can only allow, and a right on a folder holds for everything below it. So the folders above a hidden
//! path get no right of their own, and each of their other entries gets one. As a result, nothing can be created or
//! removed directly in those folders.

use std::{
    collections::{BTreeMap, BTreeSet},
    convert::Infallible,
    ffi::OsString,
    fs::File,
    os::unix::{fs::OpenOptionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use caps::CapSet;
use clap::Args;
use landlock::{
    ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope,
};
use nix::libc;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::{
    argv::argv,
    sandbox::{
        access::Access,
        hidden_home::HIDDEN_HOME_VARIABLE,
        restrictions::Restrictions,
        rules::{Permission, entries},
    },
};

/// The ABI of Linux 6.2. With an older one, a command could truncate a hidden file.
const OLDEST_ABI: ABI = ABI::V3;

/// The arguments of `hermes confine`.
#[derive(Args)]
pub struct ConfineArgs {
    #[arg(long)]
    hidden_home: Option<PathBuf>,
    #[arg(long)]
    hidden: Vec<PathBuf>,
    #[arg(long)]
    readable: Vec<PathBuf>,
    #[arg(long)]
    writable: Vec<PathBuf>,
    #[arg(long)]
    closed_socket: Vec<PathBuf>,
    /// Lets the folders above a hidden one be listed, which also shows the names in the hidden one
    #[arg(long)]
    list_all: bool,
    /// Blocks signals and abstract sockets to processes outside the sandbox
    #[arg(long)]
    isolated: bool,
    #[arg(last = true, required = true)]
    program: Vec<OsString>,
}

pub(crate) fn command(restrictions: &Restrictions) -> Vec<String> {
    // `/proc/self/exe` is the running program, even after an upgrade has replaced its file.
    let mut command_line = argv(&["/proc/self/exe", "confine"]);
    command_line.extend(restrictions.hidden_home.iter().map(|home| format!("--hidden-home={home}")));
    for (path, permission) in restrictions.rules.sorted() {
        let option = match permission {
            Permission::Hidden => "hidden",
            Permission::Read => "readable",
            Permission::Write => "writable",
        };
        command_line.push(format!("--{option}={}", path.display()));
    }
    command_line.extend(restrictions.sockets.iter().map(|socket| format!("--closed-socket={}", socket.display())));
    if restrictions.may_see_hidden_names {
        command_line.push("--list-all".into());
    }
    if restrictions.access == Access::Unapproved {
        command_line.push("--isolated".into());
    }
    command_line.push("--".into());
    command_line
}

/// Before Linux 6.12 a sandboxed command can signal hermes. It must not be able to force a core dump, which would hold
/// the keys.
pub(crate) fn forbid_core_dumps() -> Result<()> {
    Ok(nix::sys::prctl::set_dumpable(false)?)
}

impl ConfineArgs {
    /// Applies the restrictions and executes the program. It returns only if that fails, and then the program has not
    /// run.
    pub fn execute(self) -> Result<Infallible> {
        let mut ruleset = strict_ruleset()
            .handle_access(AccessFs::from_all(OLDEST_ABI))
            .ok()
            .context("it needs Linux 6.2 or later, with Landlock on")?;
        // Tests can make a debug build do without the Landlock features that the kernel of Ubuntu 24.04 lacks.
        let acts_as_old_kernel = cfg!(debug_assertions) && std::env::var_os("HERMES_TEST_OLD_LANDLOCK").is_some();
        let can_block_sockets = !acts_as_old_kernel && strict_ruleset().handle_access(AccessFs::ResolveUnix).is_ok();
        if can_block_sockets {
            ruleset = ruleset.handle_access(AccessFs::ResolveUnix)?;
        }
        if self.isolated && !acts_as_old_kernel && strict_ruleset().scope(Scope::from_all(ABI::V6)).is_ok() {
            ruleset = ruleset.scope(Scope::from_all(ABI::V6))?;
        }
        let mut ruleset = ruleset.create()?;
        self.allow_files(&mut ruleset)?;
        if can_block_sockets {
            allow_except(&mut ruleset, "/".as_ref(), &self.closed_socket, AccessFs::ResolveUnix.into())?;
        }
        // This also sets no_new_privs, so that no program gets back the capabilities that are dropped next.
        ruleset.restrict_self()?;
        // With its capabilities, root could read other processes' environments and load modules.
        caps::clear(None, CapSet::Effective)?;
        caps::clear(None, CapSet::Permitted)?;
        if !can_block_sockets && !self.closed_socket.is_empty() {
            forbid_unix_sockets().context("cannot close the sockets of the host's services")?;
        }

        let (program, arguments) = self.program.split_first().context("there is no program")?;
        let variable = self.hidden_home.iter().map(|home| (HIDDEN_HOME_VARIABLE, home));
        let error = Command::new(program).args(arguments).envs(variable).exec();
        Err(error).with_context(|| format!("cannot run `{}`", program.display()))
    }

    fn allow_files(&self, ruleset: &mut RulesetCreated) -> Result<()> {
        let root = [PathBuf::from("/")];
        for base in root.iter().chain(&self.readable).chain(&self.writable) {
            allow_except(ruleset, base, &self.hidden, AccessFs::from_read(OLDEST_ABI))?;
        }
        for base in root.iter().chain(&self.writable) {
            // A writable folder gets its rights apart from the folders above it, so that no link can take its place.
            let mut exceptions = [self.hidden.as_slice(), &self.readable].concat();
            exceptions.extend(self.writable.iter().filter(|other| *other != base).cloned());
            allow_except(ruleset, base, &exceptions, AccessFs::from_write(OLDEST_ABI))?;
        }
        if self.list_all {
            allow(ruleset, &root[0], AccessFs::ReadDir.into())?;
        }
        Ok(())
    }
}

/// A ruleset that fails if the kernel cannot enforce it. By default the `landlock` crate would go on with fewer
/// restrictions.
fn strict_ruleset() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

/// Grants `rights` on `base` and everything below it, except for the `exceptions`.
fn allow_except(
    ruleset: &mut RulesetCreated,
    base: &Path,
    exceptions: &[PathBuf],
    rights: BitFlags<AccessFs>,
) -> Result<()> {
    if exceptions.iter().any(|exception| exception == base) {
        return Ok(());
    }
    let below = exceptions.iter().filter_map(|exception| exception.strip_prefix(base).ok()?.components().next());
    // The children that lead to an exception are known even if the folder cannot be listed.
    let mut children: BTreeSet<_> = below.map(|name| base.join(name)).collect();
    if children.is_empty() {
        return allow(ruleset, base, rights);
    }
    children.extend(entries(base));
    children.iter().try_for_each(|child| allow_except(ruleset, child, exceptions, rights))
}

/// Grants `rights` on one path. A link gets no rule, since its target has its own. A path that cannot be opened stays
/// denied.
fn allow(ruleset: &mut RulesetCreated, path: &Path, mut rights: BitFlags<AccessFs>) -> Result<()> {
    let Ok(file) = File::options().read(true).custom_flags(libc::O_PATH | libc::O_NOFOLLOW).open(path) else {
        return Ok(());
    };
    let Ok(metadata) = file.metadata() else { return Ok(()) };
    if !metadata.is_dir() {
        rights &= AccessFs::from_file(ABI::V9);
    }
    if !metadata.is_symlink() {
        ruleset.add_rule(PathBeneath::new(file, rights))?;
    }
    Ok(())
}

/// Forbids all Unix sockets with seccomp, for a kernel whose Landlock cannot block single ones. Pipes and socket pairs
/// still work.
fn forbid_unix_sockets() -> Result<()> {
    /// On x86-64 each system call has a second number, for the x32 ABI, which has this bit set.
    const X32_BIT: i64 = 0x4000_0000;
    let is_unix = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, libc::AF_UNIX.try_into()?)?;
    let mut rules = BTreeMap::new();
    for bit in [0, X32_BIT] {
        rules.insert(libc::SYS_socket | bit, vec![SeccompRule::new(vec![is_unix.clone()])?]);
        // io_uring can create a socket without calling `socket`.
        rules.insert(libc::SYS_io_uring_setup | bit, Vec::new());
    }
    let denied = SeccompAction::Errno(libc::EACCES.try_into()?);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, denied, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
