//! Cuts lists into pages.

use serde_json::{Value, json};
use url::form_urlencoded;

use crate::visit::Visit;

pub(crate) const PAGE_SIZE: usize = 25;
/// Beyond this, a list is searched and not leafed through.
const MAX_PAGE: usize = 4000;

impl Visit {
    /// The value of a parameter of the address. It is empty if there is none.
    pub(crate) fn parameter(&self, name: &str) -> String {
        let mut pairs = form_urlencoded::parse(self.uri.query().unwrap_or_default().as_bytes());
        pairs.find(|(own, _)| own == name).map(|(_, value)| value.trim().replace('\0', "")).unwrap_or_default()
    }

    /// How many rows come before this page.
    pub(crate) fn offset(&self) -> usize {
        (self.page() - 1) * PAGE_SIZE
    }

    /// Makes a page of the rows from [`Self::offset`] on. Give it one more than fit, so that it knows of a next page.
    pub(crate) fn page_of<T>(&self, rows: impl IntoIterator<Item = T>) -> (Vec<T>, Value) {
        let mut rows = rows.into_iter();
        let shown = rows.by_ref().take(PAGE_SIZE).collect();
        (shown, self.pager(rows.next().is_some()))
    }

    pub(crate) fn pager(&self, has_more: bool) -> Value {
        let page = self.page();
        let link = |page: usize| {
            let pairs = form_urlencoded::parse(self.uri.query().unwrap_or_default().as_bytes());
            let mut query = form_urlencoded::Serializer::new(String::new());
            query.extend_pairs(pairs.filter(|(name, _)| name != "page")).append_pair("page", &page.to_string());
            format!("?{}", query.finish())
        };
        let next = (has_more && page < MAX_PAGE).then(|| link(page + 1));
        json!({"page": page, "previous": (page > 1).then(|| link(page - 1)), "next": next})
    }

    fn page(&self) -> usize {
        self.parameter("page").parse().unwrap_or(1).clamp(1, MAX_PAGE)
    }
}
