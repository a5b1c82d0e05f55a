//! Who may see and change a job, on a temporary home and its database.

use anyhow::Result;
use hermes_access::{Access, HomeChats};
use hermes_adapter::{Guide, Place, Platform, UserId, Vars};
use hermes_base::{Home, Language};
use hermes_config::{Config, ConfigTexts, Platforms};
use hermes_store::Db;
use hermes_types::{BotId, Caller, ChatRef, Job, JobState, Person, Role, Scope};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{JobChange, JobManager, JobSettings};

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

struct TestHome {
    db: Db,
    config: Config,
    settings: JobSettings,
    access: Access,
    home_chats: HomeChats,
    _folder: TempDir,
}

impl TestHome {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let dotenv = "IM_ALLOWED_USERS=owner,member,other\nIM_HOME_CHANNEL=news".into();
        let texts = ConfigTexts { dotenv, yaml: "members: {max_jobs: 2}".into() };
        let config = Config::from_texts(PLATFORMS, Home::at(folder.path()), &texts, Vars::default()).unwrap();
        Self {
            db: Db::in_memory().unwrap(),
            settings: JobSettings::new(&config).unwrap(),
            access: Access::new(&config).unwrap(),
            home_chats: HomeChats::new(&config),
            config,
            _folder: folder,
        }
    }

    fn manager<'a>(&'a self, caller: &'a Caller) -> JobManager<'a> {
        let Self { db, config, settings, access, home_chats, .. } = self;
        JobManager { db, config, settings, access, home_chats, caller }
    }

    /// Makes an hourly job, unless `spec` has a schedule.
    fn create(&self, caller: &Caller, mut spec: Value) -> Result<Job> {
        spec["prompt"] = "Report".into();
        spec["schedule"] = spec["schedule"].as_str().unwrap_or("every 60m").into();
        self.manager(caller).create(serde_json::from_value(spec)?)
    }

    fn names_listed_for(&self, caller: &Caller) -> Vec<String> {
        self.manager(caller).list().unwrap().into_iter().map(|job| job.name).collect()
    }
}

fn in_group(group: &str, id: &str) -> Caller {
    let chat = ChatRef { bot: BotId::of_platform("im"), place: Place::chat(group) };
    Caller {
        person: Person { bot: chat.bot.clone(), id: UserId::new(id) },
        role: if id == "owner" { Role::Owner } else { Role::Member },
        scope: Some(Scope::Group(chat.clone())),
        origin: Some(chat),
        ..Caller::operator(Language::English)
    }
}

fn in_direct_chat(id: &str) -> Caller {
    let caller = in_group(id, id);
    let scope = if caller.role == Role::Owner { Scope::Owners } else { Scope::Member(caller.person.clone()) };
    Caller { scope: Some(scope), ..caller }
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, reason: &str) {
    let error = format!("{:#}", outcome.err().expect("it was allowed"));
    assert!(error.contains(reason), "{error}");
}

#[test]
fn a_member_sees_only_their_own_jobs_and_a_group_only_those_that_concern_it() {
    let home = TestHome::new();
    home.create(&in_group("team", "member"), json!({"name": "standup"})).unwrap();
    home.create(&in_direct_chat("member"), json!({"name": "pills"})).unwrap();
    home.create(&in_direct_chat("owner"), json!({"name": "digest", "deliver": "all"})).unwrap();

    assert_eq!(home.names_listed_for(&in_direct_chat("owner")), ["standup", "pills", "digest"]);
    assert_eq!(home.names_listed_for(&in_direct_chat("member")), ["standup", "pills"]);
    assert_eq!(home.names_listed_for(&in_group("team", "member")), ["standup"]);
    assert_eq!(home.names_listed_for(&in_group("team", "owner")), ["standup"]);
    assert_eq!(home.names_listed_for(&in_group("news", "owner")), ["digest"]);
    assert!(home.names_listed_for(&in_group("team", "other")).is_empty());
}

#[test]
fn only_its_creator_or_an_owner_changes_a_job() {
    let home = TestHome::new();
    home.create(&in_group("team", "member"), json!({"name": "standup"})).unwrap();
    let change = |caller: Caller, change| home.manager(&caller).change("standup", change);

    assert_refused(change(in_group("team", "other"), JobChange::Remove), "somebody else's");
    assert_refused(change(in_direct_chat("other"), JobChange::Remove), "there is no job");
    assert!(change(in_group("team", "member"), JobChange::Pause).unwrap().state == JobState::Paused);
    change(in_direct_chat("owner"), JobChange::Remove).unwrap();
    assert!(home.db.jobs().unwrap().is_empty());
}

#[test]
fn an_owner_cannot_give_a_members_job_more_than_the_member_may_do() {
    let home = TestHome::new();
    home.create(&in_direct_chat("member"), json!({"name": "pills"})).unwrap();
    let approved = home.manager(&in_direct_chat("owner")).change("pills", JobChange::Approve("ls".into()));
    assert_refused(approved, "runs with the rights of im:member");
}

#[test]
fn a_members_job_stays_in_its_chat_and_within_the_limits() {
    let home = TestHome::new();
    let member = in_direct_chat("member");
    for (spec, reason) in [
        (json!({"deliver": "all"}), "only an owner can send to another chat"),
        (json!({"script": "report.sh"}), "only an owner"),
        (json!({"workdir": "/srv"}), "only an owner"),
        (json!({"model": "large"}), "only an owner"),
        (json!({"schedule": "every 2m"}), "at most every 5 minutes"),
    ] {
        assert_refused(home.create(&member, spec), reason);
    }
    for _ in 0..2 {
        home.create(&member, json!({})).unwrap();
    }
    assert_refused(home.create(&member, json!({})), "a member can have 2 jobs");
}

#[test]
fn a_job_can_stop_jobs_but_not_make_or_start_them() {
    let home = TestHome::new();
    let job = home.create(&in_direct_chat("owner"), json!({"name": "digest"})).unwrap();
    let run = Caller { job: Some(job.id.clone()), ..in_direct_chat("owner") };

    assert_refused(home.create(&run, json!({})), "a job cannot create jobs");
    assert_refused(home.manager(&run).run_now(&job), "a job cannot start jobs");
    assert_refused(home.manager(&run).change("digest", JobChange::Skip), "not change or start them");
    assert!(home.manager(&run).change("digest", JobChange::Remove).unwrap().state == JobState::Completed);
}
