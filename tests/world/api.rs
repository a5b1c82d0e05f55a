//! A client of the gateway's API server.

use reqwest::{Method, header::HeaderMap};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::{wait::TIMEOUT, world::World};

pub const API_KEY: &str = "the-main-key-0123456789";

/// The line of the log that has the address.
pub const LISTENS_AT: &str = "the API server listens at";

#[derive(Clone)]
pub struct Api {
    pub origin: String,
    headers: Vec<(&'static str, String)>,
    http: reqwest::Client,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub json: Value,
}

/// Dropping it hangs up.
pub struct Events {
    response: reqwest::Response,
    unread: Vec<u8>,
    pub last_id: String,
}

impl World {
    /// Switches the API server on, with [`API_KEY`] and a free port.
    pub fn enable_api(&mut self) {
        self.set("API_SERVER_KEY", API_KEY);
        self.set("API_SERVER_PORT", 0);
    }

    /// Starts the gateway with its API server, whose port is another at each start.
    pub async fn start_api(&mut self) -> Api {
        self.enable_api();
        let starts = self.log().matches(LISTENS_AT).count();
        self.start().await;
        let api = Api::named_in(&self.logs_times(LISTENS_AT, starts + 1).await);
        assert_eq!(api.get("/health").await.status, 200);
        api
    }
}

impl Api {
    /// A client with the main key, for the address in this line of the log.
    pub fn named_in(line: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().read_timeout(TIMEOUT).build().unwrap();
        Self { origin: line.rsplit_once(' ').unwrap().1.into(), headers: Vec::new(), http }.with_key(API_KEY)
    }

    pub fn with_key(&self, key: &str) -> Self {
        self.with("authorization", &format!("Bearer {}", key.trim()))
    }

    pub fn with(&self, header: &'static str, value: &str) -> Self {
        let mut api = self.clone();
        api.headers.retain(|(name, _)| *name != header);
        api.headers.push((header, value.into()));
        api
    }

    pub fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.origin));
        self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value.as_bytes()))
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        Answer::to(self.request(Method::POST, path).json(&body)).await
    }

    /// A chat completion of these texts, which are the user's and the assistant's in turn.
    pub async fn chat(&self, texts: &[&str]) -> Answer {
        let message = |(text, role)| json!({"role": role, "content": text});
        let messages: Value = texts.iter().zip(["user", "assistant"].into_iter().cycle()).map(message).collect();
        self.post("/v1/chat/completions", json!({"messages": messages})).await
    }

    pub async fn stream_chat(&self, text: &str) -> Events {
        let body = json!({"stream": true, "messages": [{"role": "user", "content": text}]});
        Events::of(self.request(Method::POST, "/v1/chat/completions").json(&body)).await
    }

    /// Starts a run, and gives its path.
    pub async fn run(&self, input: &str) -> String {
        let started = self.post("/v1/runs", json!({"input": input})).await;
        assert_eq!(started.status, 202, "{}", started.json);
        format!("/v1/runs/{}", started.json["run_id"].as_str().unwrap())
    }

    pub async fn events(&self, run: &str) -> Events {
        Events::of(self.request(Method::GET, &format!("{run}/events"))).await
    }
}

impl Answer {
    pub async fn to(request: reqwest::RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            json: response.json().await.unwrap(),
        }
    }

    /// The text of a chat completion.
    pub fn text(&self) -> &str {
        self.json["choices"][0]["message"]["content"].as_str().unwrap_or_else(|| panic!("no answer: {}", self.json))
    }

    pub fn session(&self) -> &str {
        self.headers["x-hermes-session-id"].to_str().unwrap()
    }

    pub fn error(&self) -> (u16, &str) {
        (self.status, self.json["error"]["code"].as_str().unwrap_or_else(|| panic!("no error: {}", self.json)))
    }
}

impl Events {
    pub async fn of(request: reqwest::RequestBuilder) -> Self {
        Self {
            response: request.send().await.unwrap().error_for_status().unwrap(),
            unread: Vec::new(),
            last_id: String::new(),
        }
    }

    /// The data of the next event, or nothing at the end.
    pub async fn next(&mut self) -> Option<Value> {
        loop {
            let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') else {
                self.unread.extend(self.response.chunk().await.unwrap()?);
                continue;
            };
            let line = String::from_utf8(self.unread.drain(..=end).collect()).unwrap();
            match line.trim_end().split_once(": ") {
                Some(("id", id)) => self.last_id = id.into(),
                Some(("data", "[DONE]")) => return None,
                Some(("data", data)) => return Some(serde_json::from_str(data).unwrap()),
                _ => {}
            }
        }
    }

    /// The next of a run's events that has this name.
    pub async fn until(&mut self, name: &str) -> Value {
        let find = async {
            loop {
                let event = self.next().await.unwrap_or_else(|| panic!("the stream ended without {name}"));
                if event["event"] == name {
                    return event;
                }
            }
        };
        timeout(TIMEOUT, find).await.unwrap_or_else(|_| panic!("timed out waiting for {name}"))
    }

    pub async fn rest(mut self) -> Vec<Value> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await {
            events.push(event);
        }
        events
    }
}
