//! What is known about programs: which uses of them are risky, and which of their arguments they write to.
//!
//! The patterns are those of [`Command::matches`].

use std::{collections::HashSet, path::Path, sync::LazyLock};

use regex::Regex;

use crate::risk::{
    command::{Command, Input, SHELLS, file_name, matches_any},
    context::RiskContext,
    kind::Risk::{self, *},
    paths,
};

const CONTAINERS: &str = "docker podman docker-compose";
const INTERPRETERS: &str = "python* pypy* node nodejs bun deno perl ruby php lua osascript rscript";
const DATABASES: &str = "psql mysql mariadb sqlite3 duckdb clickhouse* mongo mongosh redis-cli";
const REMOVERS: &str = "rm unlink shred";

/// Each risk, with the programs and the patterns of arguments that have it.
#[rustfmt::skip]
const RULES: &[(Risk, &[(&str, &str)])] = &[
    (ChangesDisks, &[
        ("mkfs* mke2fs mkswap wipefs blkdiscard fsck* e2fsck resize2fs umount swapoff cryptsetup", ""),
        ("lvremove lvreduce vgremove pvremove pvcreate", ""),
        ("fdisk sfdisk gdisk sgdisk parted", "!-l|--list !print"),
        ("mount swapon", "*"),
        ("mdadm", "!-D|--detail"),
        ("zfs zpool btrfs", ".. destroy|rollback|delete"),
        ("diskutil", "erase*|partition*|zero*|secure*|reformat"),
    ]),
    (DeletesFolders, &[
        ("rm", "-r|-R|--r*"),
        ("rimraf", ""),
    ]),
    (DeletesFiles, &[
        ("shred", ""),
        ("rsync", "--del*|--remove-source-files !-n|--dry-run"),
        ("git", "clean !-n|--dry-run"),
        ("journalctl", "--vacuum*"),
    ]),
    (DeletesData, &[
        (CONTAINERS, "rm|rmi"),
        (CONTAINERS, "system|volume|image|container|network|builder|compose rm|remove|prune"),
        (CONTAINERS, ".. down -v|--volumes"),
        ("kubectl helm", "delete|uninstall"),
        ("terraform tofu pulumi", "destroy|apply|up"),
        ("aws gcloud gsutil az aliyun gh rclone", ".. rm|rb|delete*|Delete*|terminate*|purge"),
        ("dropdb", ""),
    ]),
    (RunsAsAnotherUser, &[
        ("sudo sudoedit su doas pkexec runuser chroot nsenter", ""),
        (CONTAINERS, ".. run|exec --privileged"),
    ]),
    (ChangesKeysOrStartup, &[
        ("crontab", "!-l"),
        ("at batch ssh-copy-id", "!-l"),
        ("ssh-keygen", "!-f|-l|-F"),
        ("systemctl launchctl", "enable|edit|link|load|bootstrap"),
        ("git", "config --global|--system * *"),
        ("git", "config core.hooks*|core.sshCommand|core.fsmonitor *"),
        ("hermes", "config|pairing|tools set|unset|edit|approve|revoke|enable|disable"),
        ("hermes", "config --reveal"),
        ("hermes", "api-key|webhook create|revoke|subscribe|add|remove"),
        ("hermes", "mcp serve"),
        ("hermes", "gateway|profile install|uninstall|use|create|delete|rm|rename|export|import"),
    ]),
    (ChangesSystem, &[
        ("shutdown reboot halt poweroff init telinit kexec", ""),
        ("systemctl", "reboot|poweroff|halt|kexec|suspend|hibernate|isolate"),
        ("useradd userdel usermod adduser deluser groupadd groupdel passwd chpasswd chsh visudo", ""),
        ("insmod rmmod modprobe setenforce setcap chattr", ""),
        ("iptables ip6tables", "!-L|-S|--list*"),
        ("nft ufw", "!list|status"),
        ("firewall-cmd", "--add*|--remove*|--set*|--panic-on"),
        ("ip route ifconfig", ".. add|del|delete|set|flush|replace|down"),
        ("sysctl", ".. *=*"),
        ("hostnamectl timedatectl", "set-*"),
        ("chmod", "*+s|*+xs|47*|67*"),
    ]),
    (StopsProcesses, &[
        // A command may kill the jobs of its own shell, such as `%1` or `$!`, without approval.
        ("kill", "!-0|-l !%*|$!"),
        ("kill", "!-0|-l * *"),
        ("pkill killall", "!-0"),
        ("fuser", "-k"),
        ("systemctl launchctl supervisorctl pm2", "stop|*restart|kill|disable|mask|unload|bootout|kickstart|delete"),
        ("service brew hermes", ".. stop|restart"),
        ("hermes", "gateway --replace"),
        (CONTAINERS, "stop|kill|restart|down|pause"),
        (CONTAINERS, "compose|container stop|kill|restart|down|pause"),
        ("kubectl", "drain|scale"),
        ("kubectl", "rollout restart"),
        ("tmux", "kill-*"),
        ("nginx", "-s stop|quit"),
    ]),
    (SendsData, &[
        ("curl", "-d|-F|-T|--data*|--form*|--json|--upload-file"),
        ("curl", "-X|--request !-X=GET|-X=HEAD|--request=GET"),
        ("wget", "--post*|--body*|--method"),
        ("scp rsync rclone", "* .. *:*"),
        ("aws gsutil", ".. cp|sync|mv * s3:*|gs:*"),
        ("nc ncat netcat socat", "!-z"),
        ("sftp ftp mail mailx sendmail", ""),
        ("git docker podman", "push"),
        ("npm pnpm yarn cargo uv poetry twine", "publish|upload"),
    ]),
    (DiscardsGitWork, &[
        ("git", "reset --hard"),
        ("git", "push -f|-d|--force*|--delete|--mirror|--prune"),
        ("git", "push .. +*|:*"),
        ("git", "checkout|switch -f|--force|--discard-changes"),
        ("git", "checkout .. ."),
        ("git", "restore !-S|--staged"),
        ("git", "branch -D"),
        ("git", "branch -d|--delete -f|--force"),
        ("git", "stash|reflog drop|clear|expire|delete"),
        ("git", "filter-branch|filter-repo"),
    ]),
    // A project's own dependencies are part of building it, so a plain `npm install` or `pip install` is not here.
    (InstallsSoftware, &[
        ("apt apt-get aptitude dnf yum zypper snap flatpak brew port", "*install|*remove|purge|erase|*upgrade"),
        ("dnf yum zypper hermes", "update|uninstall"),
        ("apk", "add|del|upgrade"),
        ("pacman", "-S|-R|-U !-i"),
        ("dpkg", "-i|-r|-P|--install|--remove|--purge"),
        ("rpm", "-i|-U|-e !-q"),
        ("npm pnpm bun", "install|i|add|uninstall|remove|rm|update -g|--global"),
        ("yarn", "global add|remove"),
        ("pip*", "install --user|--break-system-packages"),
        ("pip*", "uninstall"),
        ("pipx cargo go gem", "install|uninstall"),
        ("uv", "tool install|uninstall"),
    ]),
    (OpensPermissions, &[
        ("chmod", "*2|*3|*6|*7|*o+w*|*o+rw*|*a+w*|*a+rw*|*o=rw*|*a=rw*"),
    ]),
];

/// The programs that write files, the pattern of arguments with which they do, and which arguments name the files.
#[rustfmt::skip]
const WRITERS: &[(&str, &str, Target)] = &[
    (REMOVERS, "", Target::Operands),
    ("rmdir mkdir touch truncate tee mv mkfifo", "", Target::Operands),
    ("gzip gunzip bzip2 xz zstd", "!-c|-l|-t|--stdout", Target::Operands),
    ("chmod chown chgrp", "", Target::AfterFirst),
    ("sed", "-i|--in-place !-e|-f|--expression|--file", Target::AfterFirst),
    ("sed perl ruby", "-i|--in-place -e|-f|--expression|--file", Target::Operands),
    ("cp mv ln install rsync scp", "", Target::Destination),
    ("git", "clone * *", Target::Last),
    ("zip", "", Target::First),
    ("dd", "", Target::Prefixed("of=")),
    ("tar", "-x|--extract", Target::Folder("-C --directory")),
    ("tar", "x*", Target::Folder("-C --directory")),
    ("tar", "-c|--create", Target::Option("-f --file")),
    ("unzip patch", "!-l", Target::Folder("-d")),
    ("wget", "!-O|--output-document|--spider", Target::Folder("-P --directory-prefix")),
    ("wget", "", Target::Option("-O -o --output-document")),
    ("curl", "-O|--remote-name", Target::Folder("--output-dir")),
    ("curl sort gcc g++ cc clang rustc go pandoc", "", Target::Option("-o --output")),
    ("ssh-keygen", "!-l|-y|-F", Target::Option("-f")),
];

#[derive(Clone, Copy)]
enum Target {
    Operands,
    First,
    AfterFirst,
    Last,
    /// The last operand or the value of `-t`, with a source's name inside it if it looks like a folder.
    Destination,
    Prefixed(&'static str),
    Option(&'static str),
    /// The folder that an option names, or else the current one.
    Folder(&'static str),
}

/// The programs that run code in another language, each with a risk and the regular expression that finds it in the
/// code.
#[rustfmt::skip]
const CODE_RULES: &[(&str, Risk, &str)] = &[
    (INTERPRETERS, DeletesFiles, r"\b(rmtree|remove_tree|unlink|unlinkSync|rmSync|rmdirSync|rm_rf?|removedirs)\b"),
    (INTERPRETERS, DeletesFiles, r"\b(os|Deno|File)\.(remove|delete)|\.rm\("),
    (INTERPRETERS, StartsProgramsFromCode, r"\b(subprocess|child_process|popen|shell_exec|passthru|do shell script)\b"),
    (INTERPRETERS, StartsProgramsFromCode, r"\b(os|pty|Bun|Deno)\.(exec|spawn|fork|kill|run|Command)"),
    (INTERPRETERS, StartsProgramsFromCode, r#"\bsystem\s*\(\s*[^)\s]|(^|[;{\s])system\s+["'$]"#),
    (INTERPRETERS, RunsHiddenCode, r"(^|[^.\w])(exec|eval)\s*\(|^\$\(|^\$\{?\w+\}?$"),
    ("perl ruby php", StartsProgramsFromCode, r"`|\bqx\b|%x"),
    ("awk gawk mawk", StartsProgramsFromCode, r#"\bsystem\s*\(|\|\s*"(ba)?sh""#),
    (DATABASES, DeletesData, r"(?i)\b(drop\s+(table|database|schema)|delete\s+from|truncate\s+\w|flush(all|db))"),
    (DATABASES, DeletesData, r"\.(drop|dropDatabase|deleteMany)\("),
];

static CODE_PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    CODE_RULES.iter().map(|(.., pattern)| Regex::new(pattern).expect("the table is tested")).collect()
});

pub(crate) fn of_command(command: &Command, context: &RiskContext) -> Vec<Risk> {
    let applies = |programs: &str, pattern: &str| command.is(programs) && command.matches(pattern);
    let mut risks = Vec::new();
    for &(risk, uses) in RULES {
        if uses.iter().any(|(programs, pattern)| applies(programs, pattern)) {
            risks.push(risk);
        }
    }
    let removes_files = command.is(REMOVERS) && !risks.contains(&DeletesFolders);
    for &(programs, pattern, target) in WRITERS {
        if !applies(programs, pattern) {
            continue;
        }
        for path in targets(command, target) {
            let risk = paths::of_shell_write(&paths::join(&command.dir, &path), context);
            if removes_files && (risk.is_some() || path.contains(['*', '?', '['])) {
                risks.push(DeletesFiles);
            }
            risks.extend(risk);
        }
    }
    risks.extend(of_code(command));
    risks
}

/// Whether a file that one command fetches is run by a later one.
pub(crate) fn runs_a_download(commands: &[Command]) -> bool {
    let mut fetched = HashSet::new();
    commands.iter().any(|command| {
        if command.is("curl wget") {
            fetched.extend(command.operands().chain(command.values("-o -O --output*")).map(file_name));
        }
        let takes_script = command.is(SHELLS) || command.is(INTERPRETERS) || command.is("source .");
        let file = if takes_script {
            command.operands().next()
        } else if command.path.contains('/') {
            Some(command.path.as_str())
        } else {
            None
        };
        file.is_some_and(|file| file != "-" && fetched.contains(file_name(file)))
    })
}

fn targets(command: &Command, target: Target) -> Vec<String> {
    let mut operands = command.operands();
    let paths: Vec<&str> = match target {
        Target::Operands => operands.collect(),
        Target::First => operands.take(1).collect(),
        Target::AfterFirst => operands.skip(1).collect(),
        Target::Last => operands.rev().take(1).collect(),
        Target::Prefixed(prefix) => operands.filter_map(|operand| operand.strip_prefix(prefix)).collect(),
        Target::Option(names) => command.values(names).filter(|path| *path != "-").collect(),
        Target::Folder(names) => vec![command.values(names).last().unwrap_or(".")],
        Target::Destination => {
            let folder = command.values("-t --target-directory").next().or_else(|| operands.next_back());
            let folder = folder.unwrap_or(".");
            let is_file = Path::new(folder).extension().is_some() && !folder.ends_with('/');
            // Only the name of a key or a start-up file can make a copy riskier than its folder.
            let name = operands.map(file_name).find(|name| !is_file && paths::holds_keys_or_startup(name));
            return vec![format!("{folder}/{}", name.unwrap_or_default())];
        }
    };
    paths.into_iter().map(str::to_owned).collect()
}

/// The risks that show in code given inline or on standard input.
fn of_code(command: &Command) -> Vec<Risk> {
    let mut code: Vec<&str> = command.args.iter().map(String::as_str).collect();
    let mut runs_input = true;
    if command.is(INTERPRETERS) {
        let (own_part, rest) = command.split_after(0);
        let has_code = own_part.matches("-c|-e|-E|-r|--eval") || (own_part.matches("-p|--print") && !rest.is_empty());
        let file = rest.first().map_or("-", String::as_str);
        runs_input = !has_code && !own_part.matches("-m") && matches_any(file, "- /dev/stdin");
        let runs_substitution = !has_code && file.starts_with("<(");
        let runs_piped_code = runs_input && matches!(command.input, Input::Output { .. });
        if runs_substitution || runs_piped_code {
            return vec![RunsHiddenCode];
        }
        if !has_code && file != "eval" {
            code.clear();
        }
    }
    if runs_input && let Input::Text(text) = &command.input {
        code.push(text);
    }
    let mut risks = Vec::new();
    for (index, &(programs, risk, _)) in CODE_RULES.iter().enumerate() {
        // The patterns are compiled only when a program that runs code is met.
        if command.is(programs) && code.iter().any(|code| CODE_PATTERNS[index].is_match(code)) {
            risks.push(risk);
        }
    }
    risks
}
