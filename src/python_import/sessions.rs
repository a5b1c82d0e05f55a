//! Imports sessions, decides whose each one is, and makes each chat go on in its session.
//!
//! Invariant: a session lies in a group's or a member's scope only if it is known to have been held there. One that
//! several people shared goes on as the owners', since it may hold what their tools returned.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use hermes_adapter::{ChatId, ChatKind};
use hermes_model::{Model, ModelSettings};
use hermes_store::{Damaged, ImportKind, ImportedSession, PythonState};
use hermes_types::{JobId, Preferences, Role, Scope, SessionId, SessionKey, TERMINAL};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    python_import::{
        fields::{fingerprint, fingerprint_of_json, parse_json, text, time},
        importer::Importer,
        origins::Origin,
    },
    registry::PLATFORMS,
};

pub(super) const STATE_FILE: &str = "state.db";
pub(super) const ROUTES_FILE: &str = "sessions/sessions.json";
/// No chain of compactions is longer, unless it is a circle.
const MAX_CHAIN: usize = 1000;

/// A chat, and the session in which it goes on.
struct Route {
    /// The Python release's session key.
    key: String,
    origin: Origin,
    session: String,
    /// Whether the next message would have started a new session.
    is_over: bool,
    model: Value,
}

impl Importer<'_> {
    pub(super) fn import_sessions(&mut self) -> Result<()> {
        let path = self.config.home.join(STATE_FILE);
        if path.metadata().is_ok_and(|metadata| metadata.len() > 0)
            && let Err(error) = PythonState::open(&path).and_then(|state| self.import_sessions_from(&state))
        {
            self.report.skip_file(STATE_FILE, error.downcast::<Damaged>()?);
        }
        Ok(())
    }

    fn import_sessions_from(&mut self, state: &PythonState) -> Result<()> {
        let routes = self.routes(state)?;
        // In older versions only the route says which chat a session belongs to, and so which its ancestors belong to.
        let mut origins = HashMap::new();
        for route in &routes {
            origins.extend(ancestry(state, &route.session)?.into_iter().map(|id| (id, &route.origin)));
        }
        let mut changed = HashSet::new();
        state.each_session(|row| {
            let id = text(&row["id"]).unwrap_or_default();
            let has_changed = self.import_session(state, &id, &row, origins.get(&id).copied());
            if self.skip_if_damaged(&format!("Session {id}"), has_changed)? == Some(true) && origins.contains_key(&id) {
                changed.insert(id);
            }
            Ok(())
        })?;
        routes.iter().try_for_each(|route| self.import_route(route, changed.contains(&route.session)))
    }

    /// Reads the routes from three sources, of which a later one wins: the open sessions, the older file, and the
    /// table.
    fn routes(&mut self, state: &PythonState) -> Result<Vec<Route>> {
        let mut entries = BTreeMap::new();
        state.each_session(|row| {
            if let Some(key) = text(&row["session_key"])
                && row["ended_at"].is_null()
                && !is_subagent_session(&row)
            {
                entries.insert(key, json!({"session_id": row["id"], "origin": own_origin(&row)}));
            }
            Ok(())
        })?;
        if let Some(Value::Object(file)) = self.read_json(&self.config.home.join(ROUTES_FILE)) {
            entries.extend(file.into_iter().filter(|(key, _)| !key.starts_with('_')));
        }
        for row in self.skip_if_damaged("The table gateway_routing", state.routes())?.unwrap_or_default() {
            match (text(&row["session_key"]).unwrap_or_default(), parse_json(&row["entry_json"])) {
                (key, Value::Null) => self.report.skip(format_args!("The route of {key}"), "it is not JSON"),
                (key, entry) => drop(entries.insert(key, entry)),
            }
        }

        let mut routes = Vec::new();
        for (key, entry) in entries {
            let origin = self.import_origin(&key, &entry["origin"])?;
            let (Some(origin), Some(session)) = (origin, text(&entry["session_id"])) else {
                self.report
                    .skip(format_args!("The route of {key}"), "it names no session in a chat that is served here");
                continue;
            };
            let is_over = entry["suspended"] == true || entry["expiry_finalized"] == true;
            let session = last_continuation(state, session)?;
            routes.push(Route { key, origin, session, is_over, model: entry["model_override"].clone() });
        }
        // Where two keys mean one chat here, the later session counts.
        routes.sort_by(|a, b| a.session.cmp(&b.session));
        Ok(routes)
    }

    /// Returns false if the session has not changed since it was last imported.
    fn import_session(&mut self, state: &PythonState, id: &str, row: &Value, routed: Option<&Origin>) -> Result<bool> {
        let own = self.import_origin(&text(&row["session_key"]).unwrap_or_default(), &own_origin(row))?;
        let fingerprint = state.fingerprint(id)?;
        let copy = self.copy_of(id)?;
        if !self.db.record_import(ImportKind::Session, id, &fingerprint)? {
            return Ok(false);
        }
        // A copy that has had a turn here stays, beside the new one.
        if let Some(copy) = copy
            && self.db.session(&copy)?.prompt.built_at == Timestamp::default()
        {
            self.db.delete_session(&copy)?;
        }
        // A private session that was later resumed in a group keeps its own scope.
        let routed = routed.filter(|origin| row["source"] == origin.chat.bot.platform());
        let mut session = self.session_header(id, row, own.as_ref().or(routed))?;
        if !self.db.import_session(&session)? {
            session.id = second_copy_id(id, &fingerprint);
            self.db.import_session(&session)?;
        }
        self.report.sessions += 1;
        self.import_messages(state, id, &session)?;
        Ok(true)
    }

    /// Our latest copy of a session, unless it has been deleted.
    fn copy_of(&self, id: &str) -> Result<Option<SessionId>> {
        let Some(fingerprint) = self.db.imported_fingerprint(ImportKind::Session, id)? else { return Ok(None) };
        for copy in [second_copy_id(id, &fingerprint), SessionId(id.into())] {
            if self.db.has_session(&copy)? {
                return Ok(Some(copy));
            }
        }
        Ok(None)
    }

    /// The session with the key, role and scope that it would have had here.
    fn session_header(&mut self, id: &str, row: &Value, origin: Option<&Origin>) -> Result<ImportedSession> {
        let source = text(&row["source"]).unwrap_or_default().to_lowercase();
        let mut session = ImportedSession {
            id: SessionId(id.into()),
            session_key: SessionKey::of_unknown_chat(&source),
            source: source.clone(),
            role: Role::Owner,
            scope: Scope::Owners,
            title: text(&row["title"]),
            started_at: time(&row["started_at"]).unwrap_or_default(),
            has_untrusted_input: false,
        };
        match (origin, source.as_str()) {
            (Some(origin), _) => {
                (session.session_key, session.role) = self.key_and_role(origin)?;
                session.source = origin.chat.bot.platform().into();
                session.scope = match (&origin.person, origin.kind) {
                    (Some(person), kind) => Scope::of(person, session.role, &origin.chat, kind),
                    (None, ChatKind::Group) => Scope::Group(origin.chat.without_thread()),
                    (None, ChatKind::Direct) => Scope::Owners,
                };
                session.has_untrusted_input = origin.is_shared;
            }
            (None, "cli" | "tui" | "local") => {
                session.session_key = SessionKey::of_terminal(&ChatId::new(fingerprint(id)));
                session.source = TERMINAL.into();
            }
            (None, "cron") => {
                session.session_key = SessionKey::of_job(&JobId(id.split('_').nth(1).unwrap_or_default().into()))
            }
            (None, platform) if PLATFORMS.find(platform).is_some() => {
                if let Some(person) = self.import_person(platform, row)?
                    && self.access.role(self.db, &person, &[])? != Some(Role::Owner)
                {
                    session.role = Role::Member;
                    session.scope = Scope::Member(person);
                }
            }
            (None, _) => {}
        }
        Ok(session)
    }

    fn key_and_role(&self, origin: &Origin) -> Result<(SessionKey, Role)> {
        let person = if origin.is_shared { None } else { origin.person.as_ref() };
        let role = match person {
            Some(person) => self.access.role(self.db, person, &[])?.unwrap_or(Role::Member),
            None => Role::Owner,
        };
        Ok((SessionKey::of_chat(&origin.chat, origin.kind, person.map(|person| &person.id), role), role))
    }

    /// Makes the route's session the chat's current one, but only if the route or the session has changed in the Python
    /// release.
    fn import_route(&mut self, route: &Route, has_session_changed: bool) -> Result<()> {
        let state = fingerprint_of_json(json!([route.session, route.is_over, route.model]));
        let has_route_changed = self.db.record_import(ImportKind::Route, &route.key, &state)?;
        if !has_route_changed && !has_session_changed {
            return Ok(());
        }
        let (key, _) = self.key_and_role(&route.origin)?;
        let session = match self.copy_of(&route.session)? {
            Some(session) if !route.is_over => session,
            _ => return self.db.end_session(&key),
        };
        self.db.make_current(&session, route.origin.chat.bot.platform(), &key)?;
        self.report.chats += 1;
        let provider = text(&route.model["provider"]);
        let model = text(&route.model["model"]);
        // Any provider but `custom` has its address in the settings.
        let is_custom = provider.as_deref().is_none_or(|name| name == "custom");
        let base_url = if is_custom { text(&route.model["base_url"]) } else { None };
        let choice = Preferences { provider, model, base_url, ..Preferences::default() };
        if choice.names_model()
            && let Err(error) =
                Model::choose(&ModelSettings::of(self.config)?.with_preferences(&choice), &self.config.vars)
        {
            self.report.note(format_args!(
                "{} cannot have its own model, so send `/model default` there: {error:#}",
                route.origin.chat
            ));
        }
        self.db.save_preferences(&session, &choice)
    }
}

/// The id of the second copy of a session that went on both here and in the Python release.
fn second_copy_id(id: &str, state: &str) -> SessionId {
    SessionId(format!("{id}_{}", fingerprint(state)))
}

fn own_origin(row: &Value) -> Value {
    match parse_json(&row["origin_json"]) {
        Value::Null => json!({
            "platform": row["source"], "chat_id": row["chat_id"], "chat_type": row["chat_type"],
            "thread_id": row["thread_id"], "user_id": row["user_id"],
        }),
        origin => origin,
    }
}

fn is_subagent_session(row: &Value) -> bool {
    row["source"] == "tool"
        || row["source"] == "subagent"
        || !parse_json(&row["model_config"])["_delegate_from"].is_null()
}

/// The last of the sessions that continued this one after compactions.
fn last_continuation(state: &PythonState, mut id: String) -> Result<String> {
    for _ in 0..MAX_CHAIN {
        if state.session(&id)?.is_none_or(|row| row["end_reason"] != "compression") {
            break;
        }
        let continues = |child: &Value| {
            !is_subagent_session(child) && parse_json(&child["model_config"])["_branched_from"].is_null()
        };
        let children = state.children(&id)?.into_iter().filter(continues);
        let next = children.max_by_key(|child| (child["end_reason"] == "compression", child["ended_at"].is_null()));
        let Some(next) = next.and_then(|child| text(&child["id"])) else { break };
        id = next;
    }
    Ok(id)
}

/// A session, and those that it continues.
fn ancestry(state: &PythonState, id: &str) -> Result<Vec<String>> {
    let mut ids = vec![id.to_owned()];
    let mut row = state.session(id)?;
    while ids.len() < MAX_CHAIN
        && let Some(parent) = row.and_then(|row| text(&row["parent_session_id"]))
    {
        row = state.session(&parent)?.filter(|row| row["end_reason"] == "compression");
        if row.is_some() {
            ids.push(parent);
        }
    }
    Ok(ids)
}
