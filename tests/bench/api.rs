//! What the API server adds to a model's time, and what many streams at once cost.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use hermes_test_world::{World, api::Api, model::Reply};
use serde_json::json;
use tokio::sync::mpsc;

use super::megabytes;

const COMPLETIONS: usize = 200;
const STREAMS: usize = 1000;
const PIECES: usize = 50;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn a_completion_and_a_thousand_streams() {
    let mut world = World::empty().await;
    world.lift_rate_limits();
    let api = world.start_api().await;
    api.chat(&["Q0"]).await;
    println!("idle: {:.1} MB", megabytes(&world, "VmRSS"));

    let (through, direct) = (time_through(&api).await, time_of_model(&world).await);
    for (name, share) in [("median", 50), ("95th percentile", 95)] {
        let [through, direct] = [&through, &direct].map(|times| times[times.len() * share / 100]);
        println!("a completion, {name}: {through:.1?}, of which the model takes {direct:.1?}");
    }
    streams(&world, &api).await;
}

async fn time_through(api: &Api) -> Vec<Duration> {
    times(async || assert_eq!(api.chat(&["Q1"]).await.text(), "A1")).await
}

/// The gateway's last request, sent straight to the model.
async fn time_of_model(world: &World) -> Vec<Duration> {
    let request = world.model.last("Q1").raw;
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let url = format!("{}/chat/completions", world.env["OPENAI_BASE_URL"]);
    let ask = async || {
        let response = http.post(&url).bearer_auth(request.key.as_ref().unwrap()).json(&request.body).send().await;
        response.unwrap().error_for_status().unwrap().bytes().await.unwrap();
    };
    times(ask).await
}

async fn times(work: impl AsyncFn()) -> Vec<Duration> {
    let mut times = Vec::new();
    for _ in 0..COMPLETIONS {
        let began = Instant::now();
        work().await;
        times.push(began.elapsed());
    }
    times.sort();
    times
}

/// No answer ends before every client has had its first piece.
async fn streams(world: &World, api: &Api) {
    let (opened, mut replies) = mpsc::unbounded_channel();
    world.model.script(move |_| {
        let (reply, pieces) = mpsc::unbounded_channel();
        reply.send("开始".to_owned()).unwrap();
        opened.send(reply).unwrap();
        Reply::Streamed(pieces)
    });
    let began = Instant::now();
    let open = async |_| {
        let mut events = api.stream_chat("Q2").await;
        while events.next().await.unwrap()["choices"][0]["delta"] != json!({"content": "开始"}) {}
        events
    };
    let streams = join_all((0..STREAMS).map(open)).await;
    println!("{STREAMS} streams open after {:.1?}: {:.1} MB", began.elapsed(), megabytes(world, "VmRSS"));

    while let Ok(reply) = replies.try_recv() {
        (0..PIECES).for_each(|_| reply.send("，再写几个字".to_owned()).unwrap());
    }
    for chunks in join_all(streams.into_iter().map(|events| events.rest())).await {
        let text: String = chunks.iter().filter_map(|chunk| chunk["choices"][0]["delta"]["content"].as_str()).collect();
        assert_eq!(text, "，再写几个字".repeat(PIECES));
    }
    println!("  all answered after {:.1?}; peak {:.1} MB", began.elapsed(), megabytes(world, "VmHWM"));
}
