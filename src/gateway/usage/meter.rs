//! A model whose calls are checked against the budgets and recorded.
//!
//! Invariant: the runtime asks a model only through a [`Meter`], so no call goes uncounted.

use std::sync::Arc;

use async_trait::async_trait;
use hermes_base::clock;

use hermes_model::{Complete, Completion, Delta, Failure, Fallbacks, Model, ModelError, OnDelta, Request, Usage};
use hermes_store::{Db, ModelCall, Spent, Store};
use hermes_types::{Budget, Currency, Payer, Purpose};
use jiff::Timestamp;

use crate::{agent_settings::AgentSettings, owner_alerts, usage::budget::today};

/// No call is this large, and a server that says so must not overflow the sums.
const MAX_TOKENS: u64 = u32::MAX as u64;

pub(crate) struct Meter {
    store: Store,
    agent: Arc<AgentSettings>,
    model: Arc<Model>,
    payer: Arc<Payer>,
    purpose: Purpose,
}

impl Meter {
    pub(crate) fn new(
        store: &Store,
        agent: &Arc<AgentSettings>,
        model: Arc<Model>,
        payer: Payer,
        purpose: Purpose,
    ) -> Self {
        Self { store: store.clone(), agent: agent.clone(), model, payer: payer.into(), purpose }
    }

    /// A call without a price would count towards no limit in money, so it needs one in tokens beside that.
    fn check_price(&self) -> Result<Fallbacks, ModelError> {
        let is_only_in_money =
            |budget: &Budget| self.agent.budgets.limit(budget.kind).is_some_and(|it| it.is_only_in_money());
        let Some(budget) = self.payer.budgets().find(is_only_in_money) else { return Ok(Fallbacks::All) };
        if self.model.has_price() {
            return Ok(Fallbacks::WithPrice);
        }
        let model = self.model.name();
        let key = budget.kind.key();
        let line = format!(
            "{model} has no price, so the limit in money under `{key}` cannot hold it; give its `price` under `models` in \
             config.yaml, or set `{key}.tokens` too"
        );
        Err(ModelError::new(Failure::NoPrice, line))
    }

    fn record(&self, call: ModelCall) {
        let agent = self.agent.clone();
        let payer = self.payer.clone();
        agent.metrics.count_model_call(&call);
        self.store.write_deferred(move |db| {
            let day = today(&agent.config);
            db.record_model_call(day, &payer, &call)?;
            owner_alerts::warn_of_budgets(&agent, db, day, &payer)
        });
    }

    async fn check_budgets(&self) -> Result<(), ModelError> {
        if self.payer.budgets().all(|budget| self.agent.budgets.limit(budget.kind).is_none()) {
            return Ok(());
        }
        let agent = self.agent.clone();
        let payer = self.payer.clone();
        let find_spent = move |db: &Db| agent.budgets.first_spent(db, today(&agent.config), &payer);
        // This is a write, so that the deferred records of earlier calls are stored first.
        match self.store.write_with_retry(find_spent).await {
            Ok(None) => Ok(()),
            Ok(Some(budget)) => {
                let line = format!("the day's limit under `{}` in config.yaml is reached", budget.key());
                Err(ModelError::new(Failure::OverBudget(budget), line))
            }
            Err(error) => Err(ModelError::new(Failure::Other, format!("cannot check the budgets: {error:#}"))),
        }
    }
}

#[async_trait]
impl Complete for Meter {
    /// A call that begins within its budgets may finish, whatever it then uses.
    async fn complete(&self, request: Request<'_>, on_delta: &mut OnDelta<'_>) -> Result<Completion, ModelError> {
        self.check_budgets().await?;
        let fallbacks = self.check_price()?;
        complete_and_record(&self.model, fallbacks, request, self.purpose, on_delta, |call| self.record(call)).await
    }
}

/// Asks a model, and records each attempt that is paid for as it ends, and a failure that cost nothing.
pub async fn complete_and_record(
    model: &Model,
    fallbacks: Fallbacks,
    request: Request<'_>,
    purpose: Purpose,
    on_delta: &mut OnDelta<'_>,
    mut record: impl FnMut(ModelCall) + Send,
) -> Result<Completion, ModelError> {
    let mut began = clock::now();
    let mut recorded_failures = Vec::new();
    let mut watched = |delta: Delta<'_>| {
        let Delta::Wasted { usage, cause } = delta else { return on_delta(delta) };
        record(ModelCall { failure: Some(cause.into()), ..ended_call(usage.clone(), purpose, began) });
        recorded_failures.push(cause.to_owned());
        began = clock::now();
    };
    let completion = model.complete_with(fallbacks, request, &mut watched).await;
    match completion.as_ref().map_err(ToString::to_string) {
        Ok(completion) => record(ended_call(completion.usage.clone(), purpose, began)),
        Err(cause) if recorded_failures.contains(&cause) => {}
        Err(cause) => {
            let asked = Usage { provider: model.provider().into(), model: model.name().into(), ..Usage::default() };
            record(ModelCall { spent: Spent::default(), failure: Some(cause), ..ended_call(asked, purpose, began) });
        }
    }
    completion
}

/// The record of a call that has just ended.
fn ended_call(usage: Usage, purpose: Purpose, started_at: Timestamp) -> ModelCall {
    let [input, cached, output] = [usage.input, usage.cached, usage.output].map(|tokens| tokens.min(MAX_TOKENS));
    let cost = usage.cost.filter(|cost| cost.amount.is_finite());
    let cost_in = |currency| cost.filter(|cost| cost.currency == currency).map_or(0.0, |cost| cost.amount);
    let spent = Spent {
        calls: 1,
        input,
        cached,
        output,
        cost: cost_in(Currency::Dollar),
        cost_yuan: cost_in(Currency::Yuan),
        unpriced: cost.is_none().into(),
    };
    let Usage { provider, model, .. } = usage;
    ModelCall { started_at, ended_at: clock::now(), purpose, provider, model, spent, failure: None }
}
