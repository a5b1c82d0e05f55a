//! The limits of `docs/limits.md`, each tried at its figure and far above, by a program whose memory is capped.

use std::{convert::Infallible, fs, path::Path};

use axum::{
    Router,
    body::Body,
    extract::Path as Route,
    response::{Html, IntoResponse, Redirect},
    routing::{get, post},
};
use futures_util::stream;
use hermes_slack_fake::Slack;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    Output, World, direct,
    mcp::Mcp,
    model::Reply,
    serve,
    service::{Fake, IncomingMessage, Media},
    with_file,
};
use serde_json::{Value, json};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;
const CONFIG: &str = "approvals: {mode: 'off'}\nsecurity: {allow_private_urls: true}\n\
                      model: {context_length: 9000000}\nmemory: {provider: holographic}\n";

/// A size that is accepted, one that is rejected, the error for that, the tool, and its arguments for a size.
type Row<'a> = (usize, usize, &'static str, &'static str, &'a dyn Fn(usize) -> Value);

async fn capped_world(fake: impl Fake + 'static) -> World {
    let mut world = World::with_home_chat(fake).await;
    world.write("config.yaml", CONFIG);
    world.lift_rate_limits();
    world.cap_memory();
    world
}

async fn capped_gateway(fake: impl Fake + 'static) -> World {
    let mut world = capped_world(fake).await;
    world.start().await;
    world
}

/// Gives the result of one call, in a fresh session.
async fn call(world: &World, tool: &'static str, arguments: Value) -> String {
    world.model.forget();
    world.model.replies([Reply::Tools(vec![(tool, arguments)])]);
    world.say("/new");
    world.tell("Q1", "A1").await;
    world.model.result("Q1")
}

async fn try_rows(world: &World, rows: &[Row<'_>]) {
    for (most, too_much, rejection, tool, arguments) in rows {
        let result = call(world, tool, arguments(*most)).await;
        assert!(!result.starts_with("Error") && !result.contains(rejection), "{tool} at {most}: {result:.300}");
        let result = call(world, tool, arguments(*too_much)).await;
        assert!(result.contains(rejection), "{tool} at {too_much}: {result:.300}");
    }
}

fn filler_text(count: usize) -> String {
    "lines of eight\n\n".repeat(count / 16) + "x".repeat(count % 16).as_str()
}

/// Writes a file of this size. Above 64 MiB it is sparse, and takes no room on the disk.
fn file(path: &Path, size: usize) -> String {
    fs::write(path, if size > 64 * MIB { String::new() } else { filler_text(size) }).unwrap();
    fs::File::options().write(true).open(path).unwrap().set_len(size as u64).unwrap();
    path.display().to_string()
}

/// A body whose length is not announced, and which is generated only as it is read.
fn flow(size: usize) -> Body {
    let pieces =
        (0..size).step_by(64 * KIB).map(move |sent| Ok::<_, Infallible>(vec![b'x'; (size - sent).min(64 * KIB)]));
    Body::from_stream(stream::iter(pieces))
}

#[tokio::test]
async fn the_arguments_of_tools() {
    let world = capped_gateway(Telegram::default()).await;
    let items = |count| (0..count).map(|id| json!({"id": id, "content": "x"})).collect::<Value>();
    #[rustfmt::skip]
    try_rows(&world, &[
        (50, 5000, "at most 50 items", "todo", &|count| json!({"todos": items(count)})),
        (3, 1000, "at most 3 tasks", "delegate_task", &|count| json!({"tasks": vec![json!({"goal": "x"}); count]})),
        (20_000, 200_000, "at most 20000 bytes", "execute_code", &|size| json!({"code": "#".repeat(size)})),
        (1000, 100_000, "at most 1000 characters", "fact_store", &|size| json!({"action": "add", "content": "长".repeat(size)})),
        (20_000, 200_000, "at most 20000 characters", "cronjob", &|size| json!({"action": "create", "schedule": "1d", "prompt": "x".repeat(size)})),
    ]).await;

    let question = |count| json!({"question": "Which?", "choices": vec!["this"; count]});
    assert!(call(&world, "clarify", question(1000)).await.contains("at most 4 choices"));
    world.model.replies([Reply::Tools(vec![("clarify", question(4))])]);
    world.tell("Q2", "4. this").await;
}

#[tokio::test]
async fn web_pages() {
    let world = capped_gateway(Telegram::default()).await;
    let hop = async |Route(left): Route<usize>| match left {
        0 => "here".into_response(),
        _ => Redirect::to(&format!("/hops/{}", left - 1)).into_response(),
    };
    let routes = Router::new()
        .route("/bytes/{n}", get(async |Route(size)| ([("content-type", "text/plain")], flow(size))))
        .route("/depth/{n}", get(async |Route(depth)| Html("<div>".repeat(depth) + "deep")))
        .route("/hops/{n}", get(hop));
    let site = serve(|_| routes).await;
    let pages = |kind, size, count| json!({"urls": vec![format!("{site}/{kind}/{size}"); count]});
    #[rustfmt::skip]
    try_rows(&world, &[
        (5, 1000, "from 1 to 5 addresses", "web_extract", &|count| pages("hops", 0, count)),
        (5 * MIB, 8 * GIB, "larger than 5 MiB", "web_extract", &|size| pages("bytes", size, 1)),
        (250, 10_000, "nested too deeply", "web_extract", &|depth| pages("depth", depth, 1)),
        (8, 1000, "more than 8 times", "web_extract", &|hops| pages("hops", hops, 1)),
    ]).await;
}

#[tokio::test]
#[ignore = "a long run"]
async fn what_mcp_servers_send() {
    let world = capped_world(Telegram::default()).await;
    let test = async |server: Value| {
        world.write("config.yaml", json!({"mcp_servers": {"demo": server}}).to_string());
        let output = world.run(&["mcp", "test", "demo"]).await;
        (output.code, output.stdout + output.stderr.as_str())
    };
    assert_eq!(test(Mcp::start(999).await.program(&world.workdir())).await.0, 0);
    assert!(test(Mcp::start(5000).await.program(&world.workdir())).await.1.contains("more than 1000 tools"));

    let endless = |kind| post(async move || ([("content-type", kind)], flow(8 * GIB)));
    let routes = Router::new().route("/json", endless("application/json")).route("/sse", endless("text/event-stream"));
    let site = serve(|_| routes).await;
    let program = json!({"command": "head", "args": ["-c", "300M", "/dev/zero"]});
    for server in [program, json!({"url": format!("{site}/json")}), json!({"url": format!("{site}/sse")})] {
        let (code, printed) = test(server).await;
        assert!(code == 1 && !printed.contains("connect_timeout"), "{printed}");
    }

    for (count, code) in [(50, 0), (1000, 1)] {
        let servers: Value = (0..count).map(|number| (format!("s{number}"), json!({"command": "true"}))).collect();
        world.write("config.yaml", json!({"mcp_servers": servers}).to_string());
        assert_eq!(world.run(&["mcp", "list"]).await.code, code, "{count} servers");
    }
}

#[tokio::test]
async fn what_a_chat_brings_and_is_sent() {
    let world = capped_gateway(Telegram::default()).await;
    for (number, size, is_whole) in [(1, 16_000, true), (2, 200_000, false)] {
        let quotes = Some(direct("member", &"q".repeat(size)).into());
        world.ask(IncomingMessage { quotes, ..direct("owner", &format!("Q{number}")) }).await;
        let sent = world.model.last(&format!("Q{number}")).messages().last().unwrap().to_string();
        assert!(sent.len() < 17_000 && sent.contains(&"q".repeat(size)) == is_whole);
    }

    for (count, rejections) in [(10, 0), (1000, 1)] {
        let markers = (0..count).map(|it| format!("MEDIA:{}\n", file(&world.workdir().join(format!("{it}.txt")), 1)));
        world.model.replies([Reply::text(markers.collect::<String>() + "A3")]);
        assert_eq!(world.tell("Q3", "A3").await.text.matches("at most 10 files").count(), rejections);
    }

    world.model.hold("Q4");
    (0..50).for_each(|_| drop(world.say("/background Q4")));
    world.ask("Q5").await;
    world.model.asked_times("Q4", 3).await;
    assert_eq!((world.model.calls("Q4").len(), world.text("owner").matches("was not taken").count()), (3, 47));
    assert_eq!(world.service().read(|state| state.sent.iter().filter(|message| message.file.is_some()).count()), 20);
}

#[tokio::test]
async fn a_jobs_script_and_a_request_to_the_monitor() {
    let mut world = capped_world(Telegram::default()).await;
    world.set("HERMES_MONITOR_PORT", 0);
    world.start().await;
    for (name, size, outcome) in [("most", 64 * KIB - 1, "ok"), ("flood", 8 * GIB, "failed")] {
        world.write(&format!("scripts/{name}.sh"), format!("yes | head -c {size}"));
        world.job(name, "1d", "", &["--script", &format!("{name}.sh"), "--no-agent", "--deliver", "local"]).await;
        world.run(&["cron", "run", name]).await;
        assert_eq!(world.outcomes(name, 1).await, [outcome]);
    }

    let address = world.monitor_address().await;
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    for (size, is_taken) in [(4 * MIB, false), (31 * KIB, true)] {
        let response = client.get(format!("http://{address}/healthz")).header("padding", "x".repeat(size)).send().await;
        assert_eq!(response.is_ok_and(|response| response.status() == 200), is_taken);
    }
}

#[tokio::test]
#[ignore = "a long run"]
async fn files_commands_and_scripts() {
    let world = capped_gateway(Telegram::default()).await;
    world.write("skills/big/SKILL.md", "---\nname: big\ndescription: Large\n---\nSee notes.md.\n");
    let additions = |count| (0..count).map(|it| format!("*** Add File: {it}.txt\n+x\n")).collect::<String>();
    let script = |code: String| json!({"code": format!("from hermes_tools import *\n{code}")});
    let notes = |size| {
        file(&world.home().join("skills/big/notes.md"), size);
        json!({"name": "big", "file_path": "notes.md"})
    };
    #[rustfmt::skip]
    try_rows(&world, &[
        (16 * MIB, 8 * GIB, "larger than 16 MiB", "read_file", &|size| json!({"path": file(&world.workdir().join("big"), size)})),
        (256 * KIB, 8 * GIB, "larger than 256 KiB", "skill_view", &notes),
        (50, 5000, "at most 50 files", "patch", &|count| json!({"mode": "patch", "patch": format!("*** Begin Patch\n{}*** End Patch", additions(count))})),
        (16_000, GIB / 2, "bytes are left out", "terminal", &|size| json!({"command": format!("yes | head -c {size}")})),
        (16 * MIB, GIB / 2, "The first 16 MiB", "terminal", &|size| json!({"command": format!("yes | head -c {size}")})),
        (50, 100_000, "more than 50 tool calls", "execute_code", &|count| script(format!("for _ in range({count}): terminal('true')"))),
        (MIB - 200, 32 * MIB, "larger than 1 MiB", "execute_code", &|size| script(format!("write_file('a', 'x' * {size})"))),
    ]).await;

    for number in 1..=40 {
        let result = call(&world, "terminal", json!({"command": "sleep 60", "background": true})).await;
        assert_eq!(result.contains("in the background already"), number > 16, "{number}: {result}");
    }
    world.terminate().await;
    world.shows("owner", "I was stopped").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a long run"]
async fn files_that_come_and_go() {
    let world = capped_gateway(Slack::default()).await;
    for (number, size, rejections) in [(1, 20 * MIB, 0), (2, 300 * MIB, 1)] {
        world
            .ask(with_file(format!("Q{number}").as_str().into(), Media::File, "a.txt", filler_text(size).as_bytes()))
            .await;
        assert_eq!(world.sent_to("owner").len(), number + rejections);
    }
    assert!(
        world.model.last("Q1").transcript().contains("lines of eight") && world.text("owner").contains("too large")
    );

    let world = capped_gateway(Telegram::default()).await;
    for (size, rejections) in [(50_000_000, 0), (8 * GIB, 1)] {
        world.model.replies([Reply::text(format!("A1\nMEDIA:{}", file(&world.workdir().join("big.txt"), size)))]);
        assert_eq!(world.tell("Q1", "A1").await.text.matches("larger than 50 MiB").count(), rejections);
    }
    assert_eq!(world.service().read(|state| state.sent[1].file.as_ref().unwrap().bytes.len()), 50_000_000);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a long run"]
async fn what_a_model_answers() {
    let world = capped_gateway(Telegram::default()).await;
    let calls = |count| Reply::Tools(vec![("todo", json!({})); count]);
    for (reply, is_taken) in [
        (calls(128), true),
        (calls(10_000), false),
        (Reply::text(format!("A1{}", " ".repeat(4 * MIB - 100))), true),
        (Reply::text("x".repeat(60 * MIB)), false),
    ] {
        let rejections = world.log().matches("over 4 MiB or 128 tool calls").count();
        world.model.replies([reply]);
        world.tell("/new", "").await;
        assert_eq!(world.tell("Q1", "").await.text.contains("A1"), is_taken);
        if !is_taken {
            world.logs_times("over 4 MiB or 128 tool calls", rejections + 1).await;
        }
    }
}

#[tokio::test]
#[ignore = "a long run"]
async fn what_the_command_line_is_given() {
    let world = capped_world(Telegram::default()).await;
    for (size, code) in [(4 * MIB, 0), (8 * GIB, 1)] {
        let mut command = world.command(&["chat", "-Q", "Q1"]);
        command.stdin(fs::File::open(file(&world.workdir().join("input"), size)).unwrap());
        let output = Output::of(command).await;
        assert_eq!((output.code, output.stderr.contains("more than 4 MiB")), (code, code == 1), "{}", output.stderr);
    }

    for (files, size, rejection) in [(1, 49 * MIB, ""), (1, 8 * GIB, "50 MiB"), (1999, 1, ""), (30_000, 1, "files")] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("SKILL.md"), format!("---\nname: s{files}\ndescription: Large\n---\nx\n"))
            .unwrap();
        (0..files).for_each(|number| drop(file(&folder.path().join(format!("{number}.bin")), size)));
        let output = world.run(&["skills", "install", folder.path().to_str().unwrap()]).await;
        assert!((output.code == 0) == rejection.is_empty() && output.stderr.contains(rejection), "{}", output.stderr);
    }
}
