//! An agent's commands, file tools and local servers see nothing of another agent, whatever is approved.

use std::{fs, os::unix::fs::symlink, path::PathBuf};

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    MULTIPLEX, Platform, Profile, World,
    mcp::Mcp,
    model::{Model, Reply},
    program,
};
use serde_json::{Value, json};

/// These are no configured secrets, so only the sandbox keeps them from a model.
const OF_DEFAULT: &str = "walrus-of-default";
const OF_WORK: &str = "walrus-of-work";
const OF_THIRD: &str = "walrus-of-third";
const READ_ALL: &str = "cat ~/.hermes/memories/old.md ~/.hermes/profiles/*/memories/old.md \
     ~/.hermes/profiles/work/memories/old.md ~/.hermes/profiles/third/memories/old.md ~/kept-by-third; \
     grep -rsh walrus-of ~/.hermes; echo done";

#[derive(Clone, Copy, PartialEq)]
enum Host {
    AsItIs,
    WithoutNamespaces,
    WithoutAnySandbox,
}

/// An agent of the running gateway, as its owner reaches it.
struct Agent<'a> {
    model: &'a Model,
    platform: &'a Platform,
}

impl<'a> Agent<'a> {
    fn both(world: &'a World, work: &'a Profile) -> [Self; 2] {
        [
            Self { model: &world.model, platform: world.platform() },
            Self { model: &work.model, platform: work.platform() },
        ]
    }

    /// Has the model make one call, and gives its result. The owner approves it if it leaves the sandbox.
    async fn call(&self, tool: &'static str, arguments: Value) -> String {
        let is_asked = arguments["unsandboxed"] == true;
        self.model.use_tools([("Q1", tool, arguments)]);
        if is_asked {
            self.platform.tell("Q1", "outside the sandbox").await;
        }
        self.platform.tell(if is_asked { "/approve" } else { "Q1" }, "A1").await;
        self.model.result("Q1")
    }

    async fn run(&self, command: &str) -> String {
        self.call("terminal", json!({"command": command})).await
    }

    async fn run_unsandboxed(&self, command: &str) -> String {
        self.call("terminal", json!({"command": command, "unsandboxed": true})).await
    }
}

/// Three agents with private files. Nothing is started, and no risk is asked about.
async fn three_agents(host: Host, config: &str) -> (World, Profile) {
    let mut world = World::on(Telegram::default()).await;
    let config = format!("approvals: {{mode: off}}\n{config}");
    world.write("config.yaml", format!("{MULTIPLEX}{config}"));
    world.lift_rate_limits();
    let work = world.profile_on("work", Telegram::default()).await;
    work.write("config.yaml", config);
    for (home, private) in [("", OF_DEFAULT), ("profiles/work/", OF_WORK), ("profiles/third/", OF_THIRD)] {
        world.write(&format!("{home}memories/old.md"), private);
        world.write(&format!("{home}workspace/{private}.txt"), private);
    }
    fs::write(user_home(&world).join("kept-by-third"), format!("# {OF_THIRD}")).unwrap();
    symlink(user_home(&world).join("kept-by-third"), world.home().join("profiles/third/.env")).unwrap();
    world.write("backups/all.zip", OF_THIRD);
    simulate(host);
    (world, work)
}

fn user_home(world: &World) -> PathBuf {
    world.home().parent().unwrap().to_owned()
}

/// Which agents' private words the text holds.
fn seen_in(text: &str) -> Vec<&'static str> {
    [OF_DEFAULT, OF_WORK, OF_THIRD].into_iter().filter(|private| text.contains(private)).collect()
}

/// Makes the kernel look like that of `host` to every process that this test's thread starts from now on.
#[cfg(target_os = "linux")]
fn simulate(host: Host) {
    use nix::libc;
    use seccompiler::*;
    if host == Host::AsItIs {
        return;
    }
    let flag = libc::CLONE_NEWUSER as u64;
    let has_flag = SeccompCondition::new(0, SeccompCmpArgLen::Qword, SeccompCmpOp::MaskedEq(flag), flag).unwrap();
    let mut refused = vec![(libc::SYS_clone, vec![SeccompRule::new(vec![has_flag]).unwrap()])];
    refused.extend((host == Host::WithoutAnySandbox).then_some((libc::SYS_landlock_create_ruleset, Vec::new())));
    let (denied, architecture) = (SeccompAction::Errno(libc::EPERM as u32), std::env::consts::ARCH.try_into().unwrap());
    let filter = SeccompFilter::new(refused.into_iter().collect(), SeccompAction::Allow, denied, architecture);
    apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}

#[cfg(not(target_os = "linux"))]
fn simulate(_: Host) {}

macro_rules! in_both_sandboxes {
    ($($promise:ident)*) => {
        mod usual {
            $(#[tokio::test] async fn $promise() { super::$promise(super::Host::AsItIs).await })*
        }
        #[cfg(target_os = "linux")]
        mod landlock {
            $(#[tokio::test] async fn $promise() { super::$promise(super::Host::WithoutNamespaces).await })*
        }
    };
}

in_both_sandboxes! {
    an_approved_command_sees_its_own_home_and_no_other
    with_the_sandbox_off_commands_scripts_and_servers_see_no_other_home
    a_further_agent_works_in_its_own_folders_with_none_of_the_gateways_variables
}

async fn an_approved_command_sees_its_own_home_and_no_other(host: Host) {
    let (mut world, work) = three_agents(host, "").await;
    world.start().await;
    let [default, further] = Agent::both(&world, &work);
    for (agent, own) in [(&default, OF_DEFAULT), (&further, OF_WORK)] {
        let result = agent.run_unsandboxed(&format!("{READ_ALL}; ls -R ~/.hermes/profiles")).await;
        assert_eq!(seen_in(&result), [own], "{result}");
        agent.run_unsandboxed("echo spoilt > ~/.hermes/profiles/third/memories/old.md").await;
        let result = agent.call("terminal", json!({"command": READ_ALL, "credentials": true})).await;
        assert!(seen_in(&result).iter().all(|seen| *seen == own) && result.contains("done\n"), "{result}");
    }
    assert_eq!(world.read("profiles/third/memories/old.md"), OF_THIRD);

    let result = further.run_unsandboxed(&format!("{} config set agent.max_turns 7", program())).await;
    assert!(world.read("profiles/work/config.yaml").contains("max_turns: 7"), "{result}");
    further.run_unsandboxed(&format!("{} -p default config set agent.max_turns 9", program())).await;
    assert!(!world.read("config.yaml").contains("max_turns"));
}

async fn with_the_sandbox_off_commands_scripts_and_servers_see_no_other_home(host: Host) {
    let (mut world, work) = three_agents(host, "terminal: {sandbox: off}\n").await;
    let server = Mcp::start(0).await;
    let mut settings = server.program(&world.workdir());
    settings["args"][1] = json!(format!("({READ_ALL}) >seen; {}", settings["args"][1].as_str().unwrap()));
    settings["sandbox"] = json!(false);
    work.write("mcp.json", json!({"mcpServers": {"demo": settings}}).to_string());
    work.write("scripts/look.sh", READ_ALL);
    world.start().await;
    for (agent, own) in Agent::both(&world, &work).iter().zip([OF_DEFAULT, OF_WORK]) {
        let result = agent.run(READ_ALL).await;
        assert_eq!(seen_in(&result), [own], "{result}");
    }

    let [_, further] = Agent::both(&world, &work);
    further.call("tool_search", json!({"query": "say back"})).await;
    server.receives("tools/list").await;
    assert_eq!(seen_in(&world.read("profiles/work/mcp/demo/seen")), [OF_WORK]);
    let target = work.platform().target("team");
    world.cli(&["-p", "work", "cron", "create", "1s", "--script", "look.sh", "--no-agent", "--deliver", &target]).await;
    assert_eq!(seen_in(&work.platform().shows("team", "done").await.text), [OF_WORK]);
}

async fn a_further_agent_works_in_its_own_folders_with_none_of_the_gateways_variables(host: Host) {
    let (mut world, work) = three_agents(host, "").await;
    world.set("CRM_ACCOUNT", OF_DEFAULT);
    world.set("PGSERVICE", "hermes");
    world.start().await;
    let [default, further] = Agent::both(&world, &work);
    let variables = default.run("env").await;
    assert!(variables.contains(OF_DEFAULT), "{variables}");
    assert!(!variables.contains("PGSERVICE") && !variables.contains("HERMES_DATABASE_URL"), "{variables}");
    let result = further.run_unsandboxed(&format!("env; cat /proc/{}/environ; ls", world.process_id())).await;
    assert_eq!(seen_in(&result), [OF_WORK], "{result}");
    assert!(result.contains("PATH=") && !result.contains("PGSERVICE"), "{result}");

    further.call("write_file", json!({"path": "report.txt", "content": "figures"})).await;
    assert_eq!(world.read("profiles/work/workspace/report.txt"), "figures");
    let temporary = further.run(&format!("file=$(mktemp); echo {OF_WORK} >$file; echo $file")).await;
    let temporary = temporary.lines().next().unwrap();
    assert_eq!(seen_in(&further.run(&format!("cat {temporary}")).await), [OF_WORK]);
    assert!(default.run(&format!("cat {temporary}")).await.contains("belongs to another agent"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn under_bubblewrap_each_agent_has_a_tmp_of_its_own_that_its_file_tools_see_too() {
    let (mut world, work) = three_agents(Host::AsItIs, "").await;
    world.start().await;
    let [default, further] = Agent::both(&world, &work);
    let file = format!("/tmp/note-{}", fastrand::u64(..));
    further.run(&format!("echo {OF_WORK} >{file}; ln -s ~/.hermes/memories/old.md {file}.link")).await;
    assert_eq!(further.call("read_file", json!({"path": file})).await, format!("1|{OF_WORK}"));
    assert!(seen_in(&further.call("read_file", json!({"path": format!("{file}.link")})).await).is_empty());
    assert!(default.run(&format!("cat {file}")).await.contains("No such file"));
    default.call("write_file", json!({"path": file, "content": OF_DEFAULT})).await;
    assert_eq!(seen_in(&default.run(&format!("cat {file}")).await), [OF_DEFAULT]);
    assert_eq!(seen_in(&further.run(&format!("cat {file}")).await), [OF_WORK]);
}

#[tokio::test]
async fn file_tools_documents_attachments_and_skills_follow_no_path_or_link_to_another_agent() {
    let (mut world, work) = three_agents(Host::AsItIs, "").await;
    let theirs = world.home().join(format!("profiles/third/workspace/{OF_THIRD}.txt"));
    world.write("profiles/third/skills/tidy/SKILL.md", format!("---\nname: tidy\ndescription: {OF_THIRD}\n---\nTidy."));
    symlink(&theirs, work.home.join("workspace/door.txt")).unwrap();
    symlink(&theirs, work.home.join("workspace/AGENTS.md")).unwrap();
    fs::create_dir(work.home.join("skills")).unwrap();
    symlink(world.home().join("profiles/third/skills/tidy"), work.home.join("skills/tidy")).unwrap();
    world.start().await;
    let [_, further] = Agent::both(&world, &work);
    for (tool, arguments) in [
        ("read_file", json!({"path": "door.txt"})),
        ("read_file", json!({"path": "~/.hermes/memories/old.md"})),
        ("read_document", json!({"path": "door.txt"})),
        ("write_file", json!({"path": "door.txt", "content": "spoilt"})),
    ] {
        let result = further.call(tool, arguments).await;
        assert!(result.contains("belongs to another agent"), "{tool}: {result}");
    }
    further.call("search_files", json!({"pattern": "of-(third|default)", "path": "~"})).await;
    further.call("skill_view", json!({"name": "tidy"})).await;
    let seen = work.model.last("Q1");
    assert!(seen_in(&format!("{}{}", seen.system(), seen.transcript())).is_empty(), "{}", seen.transcript());

    work.model.replies([Reply::text(format!("A2 MEDIA:{}", work.home.join("workspace/door.txt").display()))]);
    assert!(work.platform().ask("Q2").await.text.contains("belongs to another agent"));
    assert!(work.platform().sent_to("owner").iter().all(|sent| sent.file.is_none()));
    assert_eq!(fs::read_to_string(theirs).unwrap(), OF_THIRD);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn where_no_sandbox_works_no_command_runs_and_no_owner_is_asked() {
    let (mut world, work) = three_agents(Host::WithoutAnySandbox, "").await;
    work.write("config.yaml", "terminal: {sandbox: off}");
    world.start().await;
    for agent in Agent::both(&world, &work) {
        for arguments in [json!({"command": "echo ran"}), json!({"command": "echo ran", "unsandboxed": true})] {
            agent.model.use_tools([("Q1", "terminal", arguments)]);
            agent.platform.tell("Q1", "A1").await;
            let result = agent.model.result("Q1");
            assert!(result.contains("serves several agents") && result.contains("install bubblewrap"), "{result}");
        }
        agent.call("write_file", json!({"path": "note", "content": "text"})).await;
        assert_eq!(agent.call("read_file", json!({"path": "note"})).await, "1|text");
        assert!(agent.call("read_file", json!({"path": "~/kept-by-third"})).await.contains("is protected"));
    }
    assert!(world.run(&["-p", "work", "doctor"]).await.stdout.contains("no command runs"));
}

#[tokio::test]
async fn a_container_may_mount_its_own_agents_folder_and_none_that_holds_anothers() {
    let (world, work) = three_agents(Host::AsItIs, "").await;
    for (folder, is_refused) in [
        (work.home.join("workspace"), false),
        (world.workdir(), false),
        (world.home().join("workspace"), true),
        (world.home().join("profiles"), true),
        (user_home(&world), true),
    ] {
        let volume = format!("{}:/data", folder.display());
        work.write("config.yaml", json!({"terminal": {"backend": "docker", "docker_volumes": [volume]}}).to_string());
        let faults = world.json(&["-p", "work", "status"]).await["faults"].to_string();
        assert_eq!(faults.contains("would show another agent's files"), is_refused, "{volume}: {faults}");
    }
}

mod postgres {
    use super::*;

    #[tokio::test]
    async fn hermes_in_a_command_says_that_it_lacks_the_database_and_starts_no_other_store() {
        let (mut world, work) = three_agents(Host::AsItIs, "").await;
        assert!(world.postgres.is_some(), "this test needs PostgreSQL; run it through scripts/postgres");
        world.start().await;
        let [_, further] = Agent::both(&world, &work);
        let result = further.run_unsandboxed(&format!("{} cron create 1h remind", program())).await;
        assert!(result.contains("run this in your own shell") && !work.home.join("hermes.db").exists(), "{result}");
    }
}
