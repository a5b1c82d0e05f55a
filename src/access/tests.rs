//! The rules of access, on a temporary home and its database.

use hermes_adapter::{Guide, Place, Platform, UserId, Vars};
use hermes_base::{Home, Language};
use hermes_config::{Config, ConfigTexts, Platforms};
use hermes_model::{Model, ModelRouter, ModelSettings};
use hermes_store::{Db, Profile};
use hermes_types::{
    AnsweredChat, BotId, Caller, ChatRef, Job, JobId, Person, Prompt,
    Role::{self, Member, Owner},
    Scope, SessionKey,
};
use serde_json::json;
use tempfile::TempDir;

use crate::{
    Access, Grants, HomeChats, Toolset,
    members::{KnownPerson, Standing},
    pairing::{self, Request},
    privacy,
};

const PLATFORMS: Platforms = Platforms(&[Platform {
    name: "im",
    prefix: "IM",
    other_spellings: &[],
    switches: &[],
    title: "IM",
    credentials: &[],
    variables: &[],
    guide: Guide { qr_login: None, chinese_title: None, steps: &[], variants: &[], last_steps: &[] },
    check_disconnects_gateway: false,
    user_id_hint: hermes_adapter::both("", ""),
    home_variable: "IM_HOME_CHANNEL",
    parse_place: |_| None,
    open: |_| anyhow::bail!("this platform has no adapter"),
}]);

/// The chat `im:secret` has the provider `office`, and all others have `cloud`. Neither is ever called.
const TWO_PROVIDERS: &str = "
model: {provider: cloud}
providers:
  cloud: {base_url: 'https://cloud.invalid/v1', api_key: not-a-real-key, default_model: large}
  office: {base_url: 'https://office.invalid/v1', api_key: not-a-real-key, default_model: small}
chats: {'im:secret': {provider: office}}
";

struct TestHome {
    db: Db,
    folder: TempDir,
}

impl TestHome {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { db: Db::in_memory().unwrap(), folder }
    }

    fn config(&self, dotenv: &str, yaml: &str) -> Config {
        let texts = ConfigTexts { dotenv: dotenv.into(), yaml: yaml.into() };
        Config::from_texts(PLATFORMS, Home::at(self.folder.path()), &texts, Vars::default()).unwrap()
    }

    /// The roles as a gateway has them after it has started with this `.env`.
    fn start(&self, dotenv: &str) -> Access {
        let access = Access::new(&self.config(dotenv, "")).unwrap();
        access.activate(&self.db).unwrap();
        access
    }

    fn roles<const N: usize>(&self, access: &Access, ids: [&str; N]) -> [Option<Role>; N] {
        ids.map(|id| access.role(&self.db, &person(id), &[]).unwrap())
    }

    fn request(&self, id: &str) -> Request {
        pairing::request(&self.db, person(id), None, Some(chat(id)), Language::English).unwrap()
    }

    fn known(&self, access: &Access, id: &str) -> KnownPerson {
        access.known_people(&self.db).unwrap().into_iter().find(|known| known.has_id(id)).unwrap()
    }
}

fn person(id: &str) -> Person {
    Person { bot: BotId::of_platform("im"), id: UserId::new(id) }
}

fn chat(id: &str) -> ChatRef {
    ChatRef { bot: BotId::of_platform("im"), place: Place::chat(id) }
}

fn caller_in(group: &str, id: &str, role: Role) -> Caller {
    Caller {
        person: person(id),
        role,
        origin: Some(chat(group)),
        chat: Some(AnsweredChat { chat_ref: chat(group), own_scope: Scope::Group(chat(group)) }),
        ..Caller::operator(Language::English)
    }
}

fn toolsets(yaml: &str, caller: &Caller) -> Vec<&'static str> {
    let grants = Grants::new(&TestHome::new().config("", yaml)).unwrap();
    grants.of(caller).into_iter().map(Toolset::name).collect()
}

fn models(config: &Config) -> ModelRouter {
    let main = Model::require(&ModelSettings::of(config).unwrap(), &config.vars).unwrap();
    ModelRouter::new(config, main).unwrap()
}

fn owner_in(group: &str, models: &ModelRouter) -> Caller {
    Caller { providers: models.providers_of_chat(Some(&chat(group))), ..caller_in(group, "owner", Owner) }
}

#[test]
fn the_first_listed_id_becomes_an_owner_only_once() {
    let home = TestHome::new();
    assert_eq!(home.roles(&home.start("IM_ALLOWED_USERS=a,b"), ["a", "b", "c"]), [Some(Owner), Some(Member), None]);
    assert_eq!(home.roles(&home.start("IM_ALLOWED_USERS=b,a"), ["a", "b"]), [Some(Owner), Some(Member)]);
    assert_eq!(home.roles(&home.start("IM_ALLOWED_USERS=b"), ["a", "b"]), [None, Some(Member)]);
}

#[test]
fn named_owners_replace_the_first_listed_id_and_cannot_be_demoted() {
    let home = TestHome::new();
    let access = home.start("IM_ALLOWED_USERS=a\nGATEWAY_OWNERS=im:b");
    assert_eq!(home.roles(&access, ["a", "b"]), [Some(Member), Some(Owner)]);
    assert!(access.demote(&home.db, &person("b")).unwrap_err().to_string().contains("GATEWAY_OWNERS"));
    assert!(Access::new(&home.config("GATEWAY_OWNERS=b", "")).is_err());
}

#[test]
fn allowing_everybody_makes_nobody_an_owner() {
    for dotenv in ["IM_ALLOWED_USERS=*", "IM_ALLOW_ALL_USERS=true", "GATEWAY_ALLOW_ALL_USERS=yes"] {
        let home = TestHome::new();
        let access = home.start(dotenv);
        assert_eq!(home.roles(&access, ["a"]), [Some(Member)], "{dotenv}");
        assert!(access.owners(&home.db).unwrap().is_empty(), "{dotenv}");
    }
}

#[test]
fn an_open_group_makes_a_stranger_a_member_only_there_and_until_it_is_closed() {
    let home = TestHome::new();
    let access = home.start("IM_ALLOWED_USERS=a");
    let role_in = |group: &str| access.role_in(&home.db, Some(&chat(group)), &person("stranger"), &[]).unwrap();
    assert!(access.toggle_open(&home.db, &chat("team")).unwrap());
    assert_eq!([role_in("team"), role_in("other")], [Some(Member), None]);
    assert!(!access.toggle_open(&home.db, &chat("team")).unwrap());
    assert_eq!(role_in("team"), None);
}

#[test]
fn a_person_has_the_role_of_any_of_their_ids() {
    let home = TestHome::new();
    let access = home.start("IM_ALLOWED_USERS=alias");
    let aliases = vec![UserId::new("alias")];
    assert_eq!(home.roles(&access, ["a"]), [None]);
    assert_eq!(access.role(&home.db, &person("a"), &aliases).unwrap(), Some(Owner));

    home.db.save_profile(&person("a"), &Profile { aliases, ..Profile::default() }).unwrap();
    assert_eq!(home.roles(&access, ["a"]), [Some(Owner)]);
    access.demote(&home.db, &person("a")).unwrap();
    assert_eq!(home.roles(&access, ["a", "alias"]), [Some(Member); 2]);
}

#[test]
fn a_stranger_has_one_request_and_only_so_many_can_wait() {
    let home = TestHome::new();
    assert!((0..100).all(|id| matches!(home.request(&id.to_string()), Request::New(_))));
    assert!(matches!([home.request("0"), home.request("late")], [Request::Repeated(_), Request::Dropped]));

    pairing::refuse(&home.db, pairing::find(&home.db, &person("0")).unwrap().unwrap()).unwrap();
    assert!(matches!([home.request("0"), home.request("late")], [Request::Dropped, Request::New(_)]));
    assert_eq!(pairing::clear(&home.db).unwrap(), 100);
    assert!(matches!(home.request("0"), Request::New(_)));
}

#[test]
fn a_removal_holds_against_every_list_and_open_group_and_under_every_id_until_it_is_undone() {
    let home = TestHome::new();
    let access = home.start("IM_ALLOWED_USERS=boss,alias\nIM_ALLOW_ALL_USERS=true");
    let profile = Profile { aliases: vec![UserId::new("alias")], ..Profile::default() };
    home.db.save_profile(&person("a"), &profile).unwrap();
    access.toggle_open(&home.db, &chat("team")).unwrap();
    let role_in_team = || access.role_in(&home.db, Some(&chat("team")), &person("a"), &[]).unwrap();

    access.remove(&home.db, &home.known(&access, "alias")).unwrap();
    assert_eq!((role_in_team(), home.known(&access, "a").standing), (None, Standing::Removed));
    assert_eq!(access.let_in(&home.db, &home.known(&access, "im:a"), Member).unwrap(), Member);
    assert_eq!((role_in_team(), home.known(&access, "a").standing), (Some(Member), Standing::Member));
}

#[test]
fn letting_an_owner_in_as_a_member_takes_nothing_from_them() {
    let home = TestHome::new();
    let access = home.start("");
    access.promote(&home.db, &person("a")).unwrap();
    assert_eq!(access.let_in(&home.db, &home.known(&access, "a"), Member).unwrap(), Owner);
}

#[test]
fn by_default_a_member_has_no_toolset_that_reaches_the_host_or_other_chats() {
    let of_member = toolsets("", &caller_in("team", "a", Member));
    let mut of_owner_alone = toolsets("", &caller_in("team", "a", Owner));
    of_owner_alone.retain(|name| !of_member.contains(name));
    assert_eq!(of_owner_alone, ["terminal", "file", "code_execution", "delegation", "messaging", "mcp"]);
}

#[test]
fn a_grant_reaches_only_its_person_or_group_and_never_past_the_platforms_list() {
    let yaml = "members: {toolsets: [web], grants: {'im:a': [file, terminal], 'im:team': [todo]}}\n\
                platform_toolsets: {im: [web, file, todo]}";
    assert_eq!(toolsets(yaml, &caller_in("other", "a", Member)), ["file", "web"]);
    assert_eq!(toolsets(yaml, &caller_in("team", "b", Member)), ["web", "todo"]);
    assert_eq!(toolsets(yaml, &caller_in("other", "b", Member)), ["web"]);
}

#[test]
fn a_chats_list_and_the_disabled_toolsets_limit_owners_too() {
    let yaml = "chats: {'im:team': {toolsets: [web, file]}}\nagent: {disabled_toolsets: [file]}";
    assert_eq!(toolsets(yaml, &caller_in("team", "a", Owner)), ["web"]);
    assert!(toolsets(yaml, &caller_in("other", "a", Owner)).contains(&"terminal"));
}

#[test]
fn a_job_has_no_more_than_its_creator_the_list_for_jobs_and_its_own_list() {
    let yaml = "platform_toolsets: {cron: [terminal, web, todo, clarify]}";
    let job_of = |role| Caller { job: Some(JobId("aa".into())), ..caller_in("team", "a", role) };
    assert_eq!(toolsets(yaml, &job_of(Owner)), ["terminal", "web", "todo"]);
    assert_eq!(toolsets(yaml, &job_of(Member)), ["web", "todo"]);
    let with_own_list = Caller { toolsets: vec!["terminal".into(), "web".into()], ..job_of(Member) };
    assert_eq!(toolsets(yaml, &with_own_list), ["web"]);
}

#[test]
fn a_limit_on_toolsets_that_names_no_platform_is_refused() {
    assert!(Grants::new(&TestHome::new().config("", "platform_toolsets: [web]")).is_err());
}

#[test]
fn private_work_writes_only_its_own_chats_memory_and_no_skill() {
    let models = models(&TestHome::new().config("", TWO_PROVIDERS));
    let private = owner_in("secret", &models);
    assert!(privacy::check_may_remember(&models, &private).is_ok());
    assert!(!privacy::may_remember(&models, &private.providers, Some(&chat("team"))));
    assert!(privacy::check_may_write_skills(&models, &private).is_err());
    assert!(privacy::check_may_write_skills(&models, &owner_in("team", &models)).is_ok());
}

#[test]
fn a_private_chats_sessions_are_hidden_from_other_providers() {
    let home = TestHome::new();
    let config = home.config("", TWO_PROVIDERS);
    let models = models(&config);
    let [private_session, _] = ["secret", "team"].map(|name| {
        let key = SessionKey::from_stored(format!("im:dm:{name}"));
        home.db.start_session(&key, "im", &owner_in(name, &models), Prompt::default()).unwrap()
    });
    let hidden_from = |name: &str| {
        privacy::hidden_sessions(&models, &config.chats, &home.db, &Scope::Owners, &owner_in(name, &models)).unwrap()
    };
    assert_eq!(hidden_from("team"), [private_session.id.0].into());
    assert!(hidden_from("secret").is_empty());
}

#[test]
fn a_job_from_a_private_chat_stays_private_and_no_other_job_reads_that_chat() {
    let config = TestHome::new().config("", TWO_PROVIDERS);
    let models = models(&config);
    let home_chats = HomeChats::new(&config);
    let [private, public] = ["secret", "team"].map(|origin| job_made_in(&chat(origin)));
    let main_providers = models.providers_of_chat(None);
    assert!(!privacy::providers_of_job_prompt(&models, &private).may_reach(&main_providers));
    assert!(!privacy::providers_of_job_runs(&models, &home_chats, &private).may_reach(&main_providers));
    assert!(privacy::job_may_read_chat(&models, &home_chats, &private, &chat("secret")));
    assert!(!privacy::job_may_read_chat(&models, &home_chats, &public, &chat("secret")));
}

fn job_made_in(origin: &ChatRef) -> Job {
    let now = hermes_base::clock::now_in(&jiff::tz::TimeZone::UTC);
    let schedule = hermes_schedule::Schedule::parse("every 60m", &now).unwrap();
    let stored = json!({
        "id": "aa", "name": "", "prompt": "", "schedule": schedule, "targets": ["origin"], "creator": person("owner"),
        "origin": origin, "language": "en", "state": "paused", "no_agent": false, "sees_previous": false,
        "skills": [], "approved_commands": [],
    });
    serde_json::from_value(stored).unwrap()
}
