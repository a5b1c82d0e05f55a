//! Parses the targets of a result, as people write them.
//!
//! Invariants: people choose their own names and those of their groups, so a name is never preferred to an id or a
//! keyword, and only `@` names a direct chat. Other chats' names are shown only in the owners' scope.

use anyhow::{Result, bail, ensure};
use hermes_adapter::{ChatKind, Place, Platform};
use hermes_base::{NoticeError, notice, notice_error};
use hermes_config::{Platforms, has_credential};
use hermes_store::KnownChat;
use hermes_types::{BotId, ChatRef, Job, Role, Target, Targets};

use crate::manager::JobManager;

/// How many chats an error suggests.
const MAX_SUGGESTED: usize = 10;
const SEPARATORS: [char; 3] = [',', '，', '、'];

/// One target, before any chat is looked up.
enum Written<'a> {
    Keyword(Target),
    Id(&'static Platform, Place),
    /// `#group`, `@person` or a group's bare name, on one platform or on any.
    Name(Option<&'static Platform>, &'a str),
}

impl JobManager<'_> {
    /// The chats that a list of targets means now, for a message that is sent at once.
    pub fn chats(self, list: &str) -> Result<Vec<ChatRef>> {
        let chats = parse_targets(list, &self)?.resolve(self.origin(), &self.home_chats.all());
        ensure!(!chats.is_empty(), notice_error!("target-means-no-chat", target = list));
        Ok(chats.into_iter().flatten().collect())
    }

    /// Whether no chat but the caller's is meant by this list of targets or, without one, by the job's. A list that
    /// cannot be read now may mean any chat.
    pub fn stays_in_chat(self, job: Option<&Job>, list: Option<&str>) -> bool {
        let origin = job.map_or(self.origin(), |job| job.origin.as_ref());
        let targets = match list.filter(|list| !list.trim().is_empty()) {
            Some(list) => parse_targets(list, &self),
            None => Ok(job.map_or_else(|| Targets::usual(origin), |job| job.targets.clone())),
        };
        targets.is_ok_and(|targets| {
            let chats = targets.resolve(origin, &self.home_chats.all());
            chats.iter().all(|chat| chat.as_ref().is_ok_and(|chat| self.is_callers_chat(chat)))
        })
    }
}

/// Whether a target in the list is a name, for which the platforms should be asked for their groups first.
pub fn has_chat_name(list: &str, platforms: Platforms) -> bool {
    words(list).any(|word| matches!(read(word, platforms), Written::Name(..)))
}

/// Parses a list of targets, and refuses one that means no chat now.
pub(crate) fn parse_targets(list: &str, manager: &JobManager<'_>) -> Result<Targets> {
    let mut parsed = words(list).map(|word| parse_target(word, manager)).collect::<Result<Vec<_>>>();
    // A group's name may hold a separator.
    if parsed.is_err()
        && let Written::Name(platform, name) = read(list.trim(), manager.config.platforms)
        && let Ok(chat) = find_by_name(platform, name, manager)
    {
        parsed = Ok(vec![Target::Chat(chat)]);
    }
    // The error for a wrong target would tell a member which chats there are.
    ensure!(parsed.is_ok() || manager.caller.role == Role::Owner, notice_error!("target-not-for-members"));
    let targets = Targets(parsed?);
    ensure!(!targets.0.is_empty(), notice_error!("target-missing"));
    targets.check_rights(manager.caller.role, manager.origin())?;
    let chats = targets.resolve(manager.origin(), &manager.home_chats.all());
    if let Some(no_home_chat) = chats.into_iter().find_map(Result::err) {
        let known = manager.db.known_chats(Some(&BotId::of_platform(&no_home_chat.0)))?;
        bail!(with_candidates(NoticeError::worded(|language| no_home_chat.text(language)), &known, manager));
    }
    Ok(targets)
}

/// Returns the targets of an imported job, and the words that are not targets. A target that means no chat now is kept.
pub fn parse_imported_targets(
    list: &str,
    manager: &JobManager<'_>,
    translate: impl Fn(ChatRef) -> ChatRef,
) -> (Targets, Vec<String>) {
    let mut targets = Vec::new();
    let mut unknown = Vec::new();
    for word in words(list) {
        let target = match read(word, manager.config.platforms) {
            Written::Id(platform, place) => Some(Target::Chat(translate(chat_on(platform, place)))),
            // Such a word names a platform that this program lacks.
            Written::Name(None, _) => None,
            _ => parse_target(word, manager).ok(),
        };
        match target {
            Some(target) => targets.push(target),
            None => unknown.push(word.to_owned()),
        }
    }
    (Targets(if targets.is_empty() { vec![Target::Local] } else { targets }), unknown)
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split(SEPARATORS).map(str::trim).filter(|word| !word.is_empty())
}

fn read(word: &str, platforms: Platforms) -> Written<'_> {
    let (name, chat) = word.split_once([':', '：']).map_or((word, None), |(name, chat)| (name, Some(chat.trim())));
    let name = name.trim().to_lowercase();
    match (name.as_str(), platforms.find(&name), chat) {
        ("local", _, None) => Written::Keyword(Target::Local),
        ("origin", _, None) => Written::Keyword(Target::Origin),
        ("all", _, None) => Written::Keyword(Target::All),
        (_, Some(platform), None) => Written::Keyword(Target::Platform(platform.name.into())),
        (_, Some(platform), Some(chat)) => match (platform.parse_place)(chat) {
            Some(place) if chat.is_ascii() && !chat.starts_with(['#', '@']) => Written::Id(platform, place),
            _ => Written::Name(Some(platform), chat),
        },
        (_, None, _) => Written::Name(None, word),
    }
}

fn parse_target(word: &str, manager: &JobManager<'_>) -> Result<Target> {
    let written = read(word, manager.config.platforms);
    if let Written::Id(platform, _) | Written::Name(Some(platform), _) = written {
        let is_in_use = has_credential(platform, &manager.config.vars)
            || !manager.db.known_chats(Some(&BotId::of_platform(platform.name)))?.is_empty()
            || manager.config.routed_platforms().contains(&platform.name);
        ensure!(is_in_use, notice_error!("target-platform-unused", platform = platform.title));
    }
    Ok(match written {
        Written::Keyword(target) => target,
        Written::Id(platform, place) => Target::Chat(find_by_id(chat_on(platform, place), manager)?),
        Written::Name(platform, name) => Target::Chat(find_by_name(platform, name, manager)?),
    })
}

fn chat_on(platform: &Platform, place: Place) -> ChatRef {
    ChatRef { bot: BotId::of_platform(platform.name), place }
}

/// On some platforms any word could be an id.
fn find_by_id(chat: ChatRef, manager: &JobManager<'_>) -> Result<ChatRef> {
    let word = chat.place.chat.as_str();
    if manager.db.known_chat(&chat)?.is_none() {
        let known = manager.db.known_chats(Some(&chat.bot))?;
        let is_name = known.iter().any(|known| known.kind == ChatKind::Group && known.has_name(word));
        ensure!(!is_name, notice_error!("target-id-or-name", target = word));
    }
    Ok(chat)
}

fn find_by_name(platform: Option<&Platform>, word: &str, manager: &JobManager<'_>) -> Result<ChatRef> {
    let mut known = manager.db.known_chats(platform.map(|platform| BotId::of_platform(platform.name)).as_ref())?;
    // Even a refusal would tell a member that another chat has the name of theirs.
    if manager.caller.role == Role::Member {
        known.retain(|known| manager.origin().is_some_and(|origin| origin.without_thread() == known.chat));
    }
    let (kind, name) = match (word.strip_prefix(['#', '＃']), word.strip_prefix(['@', '＠'])) {
        (Some(name), _) => (Some(ChatKind::Group), name),
        (_, Some(name)) => (Some(ChatKind::Direct), name),
        _ => (None, word),
    };
    // A channel that was picked from a menu may arrive as its id.
    let has_id = |chat: &&KnownChat| Some(chat.kind) == kind && chat.chat.place.chat.as_str() == name;
    if let Some(picked) = known.iter().find(has_id) {
        return Ok(picked.chat.clone());
    }
    let (named, mut others): (Vec<_>, Vec<_>) =
        known.into_iter().partition(|chat| chat.has_name(name) && kind.is_none_or(|kind| kind == chat.kind));
    let problem = match named.as_slice() {
        [] => {
            let part = name.to_lowercase();
            others.sort_by_cached_key(|chat| !chat.label().to_lowercase().contains(&part));
            let problem = if others.iter().any(|chat| chat.kind == ChatKind::Group && chat.name.is_none()) {
                notice_error!("target-names-unknown", target = word)
            } else {
                unknown_name(platform, word, manager)
            };
            bail!(with_candidates(problem, &others, manager))
        }
        [only] if only.kind == kind.unwrap_or(ChatKind::Group) => return Ok(only.chat.clone()),
        [_] => notice_error!("target-is-direct-chat", target = word),
        _ => notice_error!("target-ambiguous", target = word),
    };
    bail!(with_candidates(problem, &named, manager))
}

fn unknown_name(platform: Option<&Platform>, word: &str, manager: &JobManager<'_>) -> NoticeError {
    let Some(platform) = platform else {
        let names: Vec<_> = manager.config.platforms.iter().map(|platform| platform.name).collect();
        return notice_error!("target-unknown", target = word, platforms = names.join(", "));
    };
    notice_error!("target-unknown-on-platform", platform = platform.title, target = word)
}

/// Adds to `problem` the first of the chats that could be meant.
fn with_candidates(problem: NoticeError, chats: &[KnownChat], manager: &JobManager<'_>) -> NoticeError {
    if chats.is_empty() {
        return problem;
    }
    NoticeError::worded(|language| {
        let problem = problem.text(language);
        if !manager.may_see_all_chats() {
            return notice!(language, "target-candidates-withheld", problem = problem);
        }
        let entries: Vec<_> = chats.iter().take(MAX_SUGGESTED).map(|chat| chat.entry(language)).collect();
        notice!(language, "target-candidates", problem = problem, chats = entries.join(", "))
    })
}
