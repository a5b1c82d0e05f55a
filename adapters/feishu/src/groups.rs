//! Lists the bot's groups with their names, which events do not carry.

use hermes_adapter::{ChatId, Group, MAX_GROUPS, json::non_empty};
use reqwest::Method;
use serde_json::Value;

use crate::{
    api::{Api, Data, Page},
    error::ApiError,
};

const PAGE_SIZE: usize = 100;

/// Feishu leaves direct chats out of this list.
pub(crate) async fn list(api: &Api) -> Result<Vec<Group>, ApiError> {
    let mut groups = Vec::new();
    let mut token = None;
    for _ in 0..MAX_GROUPS / PAGE_SIZE {
        let query = [("page_size", Some(PAGE_SIZE.to_string())), ("page_token", token)];
        let page: Data<Page<Value>> = api.call(|| api.request(Method::GET, "im/v1/chats", &[]).query(&query)).await?;
        token = page.data.next_token();
        groups.extend(page.data.items.iter().flatten().filter_map(group));
        if token.is_none() {
            break;
        }
    }
    Ok(groups)
}

/// Feishu can keep a dissolved group in the list.
fn group(item: &Value) -> Option<Group> {
    if non_empty(&item["chat_status"]).is_some_and(|status| status.starts_with("dissolved")) {
        return None;
    }
    Some(Group { id: ChatId::new(non_empty(&item["chat_id"])?), name: non_empty(&item["name"]).map(str::to_owned) })
}
