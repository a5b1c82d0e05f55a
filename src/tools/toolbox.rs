//! The tools and their policy, for one reading of the settings.

use std::sync::Arc;

use anyhow::{Result, ensure};
use hermes_access::Toolset;
use hermes_base::Home;
use hermes_config::Config;
use hermes_store::Store;
use hermes_types::{Caller, ReplyWithAttachments, SessionId, ToolCall, ToolCatalog, ToolSpec};

use crate::{
    attach::{self, AllowedFiles},
    built_in::{self, Parts},
    deferred::{self, USE_TOOL},
    mcp,
    policy::Policy,
    registry::Registry,
    repair,
    services::Services,
    settings::Keys,
    tool::{Loading, Tool, ToolInfo},
    web::WebClient,
};

pub struct Toolbox {
    pub policy: Policy,
    pub(crate) registry: Arc<Registry>,
    web: Arc<WebClient>,
    store: Store,
    home: Home,
}

impl Toolbox {
    /// Reads the tools' settings, so that a wrong one is named at the start.
    pub fn new(config: &Arc<Config>, services: &Services) -> Result<Self> {
        let keys: Keys = config.keys()?;
        let policy = Policy::new(&keys, config.home.config_file())?;
        let web = Arc::new(WebClient::new(config, &keys)?);
        let registry = Arc::new_cyclic(|registry| Registry {
            built_in: built_in::build(&Parts { config, keys: &keys, services, web: &web, registry }),
            mcp_servers: services.mcp_servers.clone(),
            grants: services.grants.clone(),
            shells: services.shells.clone(),
        });
        Ok(Self { policy, registry, web, store: services.store.clone(), home: config.home.clone() })
    }

    /// Finds a tool by its exact name, whoever may use it.
    pub fn find(&self, name: &str) -> Option<Arc<dyn Tool>> {
        self.registry.find(name)
    }

    /// The definitions that go into this caller's requests.
    pub fn offered(&self, caller: &Caller) -> Arc<[ToolSpec]> {
        self.offered_where(caller, |_| true)
    }

    pub fn offered_to_subagent(&self, caller: &Caller) -> Arc<[ToolSpec]> {
        self.offered_where(caller, |tool| tool.in_subagents)
    }

    fn offered_where(&self, caller: &Caller, is_wanted: fn(&ToolInfo) -> bool) -> Arc<[ToolSpec]> {
        let mut specs = Vec::new();
        let mut summaries = Vec::new();
        for tool in self.registry.built_in_for(caller).into_iter().filter(|tool| is_wanted(tool)) {
            match tool.loading {
                Loading::Always => specs.push(tool.spec.clone()),
                Loading::Deferred(summary) => summaries.push((tool.spec.name.clone(), summary.into())),
            }
        }
        mcp::offer(&self.registry.mcp_servers_for(caller), &mut specs, &mut summaries);
        specs.extend(deferred::specs(&summaries));
        specs.into()
    }

    /// The call that the model means: taken out of `use_tool`, and repaired if it is for a built-in tool.
    pub fn normalize(&self, call: &ToolCall) -> ToolCall {
        let mut call = ToolCall { name: self.plain_name(&call.name).into(), ..call.clone() };
        if let Some(inner) = deferred::inner_call(&call) {
            call = ToolCall { name: self.plain_name(&inner.name).into(), ..inner };
        }
        if let (Some(tool), Some(arguments)) = (self.registry.find_built_in(&call.name), &mut call.arguments) {
            repair::repair_built_in_arguments(tool, arguments);
        }
        call
    }

    /// Like [`Self::normalize`], but repairs calls of the caller's MCP tools too, for which it may start a server.
    pub async fn resolve(&self, call: &ToolCall, caller: &Caller) -> ToolCall {
        let mut call = self.normalize(call);
        if self.registry.find_built_in(&call.name).is_none() && call.name != USE_TOOL {
            repair::repair_mcp_call(&mut call, &self.registry.mcp_servers_for(caller)).await;
        }
        call
    }

    /// Fetches a file from the web as a tool would for this caller.
    pub async fn download(&self, url: &str, caller: &Caller) -> Result<Vec<u8>> {
        ensure!(self.registry.grants.of(caller).contains(&Toolset::Web), "the toolset `web` is switched off here");
        self.web.download(url, caller).await
    }

    /// Attaches the files that a text names, as far as the caller may send them.
    pub async fn attach_files(
        &self,
        text: &str,
        caller: &Caller,
        session: Option<&SessionId>,
    ) -> Result<ReplyWithAttachments> {
        let allowed = AllowedFiles::of(caller, session, text, &self.registry.grants, &self.store).await?;
        Ok(attach::attach_files(text, &allowed, caller, &self.registry.shells, &self.home).await)
    }

    /// Reads a file that an answer names, if it could have been attached for this caller.
    pub async fn read_attachment(&self, path: &str, caller: &Caller, session: &SessionId) -> Result<Vec<u8>> {
        let allowed =
            AllowedFiles::of(caller, Some(session), attach::MARKER, &self.registry.grants, &self.store).await?;
        attach::read(path, &allowed, caller, &self.registry.shells).await
    }
}

impl ToolCatalog for Toolbox {
    fn is_read_only(&self, call: &ToolCall) -> bool {
        self.find(&self.normalize(call).name).is_some_and(|tool| tool.info().is_read_only)
    }

    fn only_saves_notes(&self, call: &ToolCall) -> bool {
        let call = self.normalize(call);
        self.find(&call.name).is_some_and(|tool| (tool.info().only_saves_notes)(&call))
    }

    fn plain_name<'a>(&'a self, name: &'a str) -> &'a str {
        let built_in = self.registry.built_in.iter().map(|tool| tool.info().spec.name.as_str());
        repair::plain_name(name, built_in.chain([USE_TOOL]))
    }
}
