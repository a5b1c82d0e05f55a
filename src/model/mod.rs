//! Asks a language model, whichever provider runs it.
//!
//! A reply is either whole or an error: half an answer is never passed off as complete. Each wire format has a
//! client of its own, which makes single attempts. Trying again is decided here.

mod chat_completions;
mod choice;
mod echo;
mod failure;
mod history;
mod message;
mod pictures;
mod providers;
mod roster;
mod think;
mod usage;

use std::time::Duration;

pub use chat_completions::transcript;
use choice::Choice;
pub use choice::{ModelSettings, is_on_this_machine};
use failure::Remedy;
pub use failure::{Failure, ModelError};
use hermes_adapter::Vars;
pub use message::{Delta, Message, Reply, Request, ToolCall, ToolSpec};
pub use pictures::shown_pictures;
pub use providers::{Hosting, PROVIDERS, Provider};
pub use roster::{Chore, Models, Preferences};
use usage::Tally;
pub use usage::{Usage, estimate_tokens};

use crate::backoff;

const DEFAULT_CONTEXT: u64 = 128_000;
const DEFAULT_RETRIES: u32 = 3;
/// A model recovers more slowly than a platform, so its waits start this many doublings further on.
const HEAD_START: u32 = 2;
/// Someone is waiting in a chat, so a server that asks for more patience than this has failed.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub struct Model {
    wire: Wire,
    max_retries: u32,
    context_length: u64,
}

pub struct Completion {
    pub reply: Reply,
    pub usage: Usage,
}

enum Wire {
    Echo,
    ChatCompletions(chat_completions::Client),
}

pub type OnDelta<'a> = dyn FnMut(Delta<'_>) + Send + 'a;

impl Model {
    /// Gives `None` if no provider, address or key is set. It does not use the network.
    pub fn choose(settings: &ModelSettings, vars: &Vars) -> anyhow::Result<Option<Self>> {
        let wire = match choice::choose(settings, vars)? {
            None => return Ok(None),
            Some(Choice::Echo) => Wire::Echo,
            Some(Choice::Server(endpoint)) => {
                Wire::ChatCompletions(chat_completions::Client::new(endpoint, settings.max_tokens, vars)?)
            }
        };
        let context_length = settings.context_length.unwrap_or(DEFAULT_CONTEXT);
        Ok(Some(Self { wire, context_length, max_retries: settings.max_retries.unwrap_or(DEFAULT_RETRIES) }))
    }

    /// For a process that asks no model.
    pub fn echo() -> Self {
        Self { wire: Wire::Echo, max_retries: 0, context_length: DEFAULT_CONTEXT }
    }

    pub fn name(&self) -> &str {
        match &self.wire {
            Wire::Echo => "echo",
            Wire::ChatCompletions(client) => &client.endpoint.model,
        }
    }

    pub fn provider(&self) -> &str {
        match &self.wire {
            Wire::Echo => "echo",
            Wire::ChatCompletions(client) => client.endpoint.provider.id,
        }
    }

    /// How many tokens a request and its reply may have together.
    pub fn context_length(&self) -> u64 {
        self.context_length
    }

    /// The model's next reply, which may be empty. Dropping the future cancels the call.
    pub async fn complete(&self, request: Request<'_>, on_delta: &mut OnDelta<'_>) -> Result<Completion, ModelError> {
        let (reply, tally) = match &self.wire {
            Wire::Echo => {
                let text = echo::answer(request.messages);
                on_delta(Delta::Text(text));
                (Reply::text(text), Tally::default())
            }
            Wire::ChatCompletions(client) => self.persist(client, request, on_delta).await?,
        };
        let Tally { input, cached, output, cost, .. } = tally.completed(request, &reply);
        let usage = Usage { provider: self.provider().into(), model: self.name().into(), input, cached, output, cost };
        Ok(Completion { reply, usage })
    }

    /// The names of the models that the server offers.
    pub async fn list_models(&self) -> Result<Vec<String>, ModelError> {
        match &self.wire {
            Wire::Echo => Ok(vec![self.name().to_owned()]),
            Wire::ChatCompletions(client) => client.list_models().await.map_err(|it| it.explain(&client.endpoint)),
        }
    }

    async fn persist(
        &self,
        client: &chat_completions::Client,
        request: Request<'_>,
        on_delta: &mut OnDelta<'_>,
    ) -> Result<(Reply, Tally), ModelError> {
        let (mut failures, mut had_slow_attempt) = (0, false);
        loop {
            let mut is_showing = false;
            let mut watched = |delta: Delta<'_>| {
                is_showing = matches!(delta, Delta::Text(_));
                on_delta(delta);
            };
            let fault = match client.attempt(request, &mut watched).await {
                Ok(reply) => return Ok(reply),
                Err(fault) => fault,
            };
            if is_showing {
                on_delta(Delta::Restart);
            }
            let may_pass = match fault.remedy {
                Remedy::Retry => true,
                Remedy::RetryOnce => !std::mem::replace(&mut had_slow_attempt, true),
                _ => false,
            };
            let error = fault.explain(&client.endpoint);
            failures += 1;
            let wait = fault.wait.unwrap_or_else(|| backoff::after(failures + HEAD_START));
            if !may_pass || failures > self.max_retries || wait > LONGEST_WAIT {
                return Err(error);
            }
            tracing::warn!("asking the model again in {wait:.1?}: {error}");
            tokio::time::sleep(wait).await;
        }
    }
}
