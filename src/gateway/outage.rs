//! Tells an owner that a model needs their hand, while a fallback hides that from everybody else.
//!
//! Invariant: this goes only to an owner's direct chat, never to the chat whose message met the failure.

use std::sync::Arc;

use super::{Gateway, ending::failure_notice, owner_chat};
use crate::{
    model::Failure,
    notice::{literal, notice},
    store::{Db, Letter},
};

pub fn tell_owner(gateway: &Arc<Gateway>, platform: &str, model: &str, cause: Failure) {
    let (shared, platform, model) = (gateway.clone(), platform.to_owned(), literal(model));
    let tell = move |db: &Db| {
        let Some((chat, language)) = owner_chat::find(&shared, db, &platform)? else { return Ok(()) };
        let cause = notice!(language, failure_notice(cause));
        db.post(Letter::new(chat, notice!(language, "model-benched", model = model, cause = cause), language)).map(drop)
    };
    let store = gateway.store.clone();
    tokio::spawn(async move { store.write(tell).await });
}
