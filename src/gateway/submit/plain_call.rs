//! One call to a model for a submitter, with no tools, memory or session. Only its cost is kept.

use anyhow::Result;
use hermes_base::secrets;
use hermes_model::{Complete, Completion, ModelRole, Request};
use hermes_types::{Message, Payer, Preferences, Purpose, TurnOptions};

use crate::{
    runtime::Runtime,
    submit::submission::{Refusal, Submitter},
    usage::meter::Meter,
};

impl Runtime {
    /// It goes to the model that writes the titles of such a conversation, since it may quote one.
    pub async fn ask_title_model(&self, by: &Submitter, model: &Preferences, text: &str) -> Result<Completion> {
        let agent = self.agent.latest();
        let caller = self.caller_of(by, TurnOptions::default()).await?;
        agent.models.try_for_session(caller.origin.as_ref(), model).map_err(Refusal::unusable_model)?;
        let model = agent.models.for_role(ModelRole::Title, caller.origin.as_ref(), model);
        let meter = Meter::new(&self.store, &agent, model, Payer::of(&caller, None, None), Purpose::Title);
        let messages = [Message::user(secrets::redact(text))];
        let system = "Answer in exactly the form that is asked for.";
        Ok(meter.complete(Request { system, tools: &[], messages: &messages }, &mut |_| {}).await?)
    }
}
