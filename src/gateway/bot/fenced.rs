//! Keeps a node away from a platform once its leases may have expired, as after a freeze.

use std::{convert::Infallible, future::poll_fn, pin::pin, task::Poll, time::SystemTime};

use anyhow::Result;
use hermes_adapter::{
    Adapter, Address, Attachment, Capabilities, Disconnect, DraftId, Excerpt, Finding, Group, Inbox, Markdown,
    MessageId, Outgoing, PastMessage, ReadBack, SendError, Stage, TypingState, Upload, UserId, async_trait,
};
use hermes_store::Fence;

/// No call begins or goes on after the fence has ceased to hold. It waits for ever instead, until the node drops it.
pub(crate) struct Fenced {
    pub adapter: Box<dyn Adapter>,
    pub fence: Fence,
}

impl Fenced {
    async fn while_held<T>(&self, call: impl Future<Output = T>) -> T {
        only_while(|| self.fence.holds(), call).await
    }
}

async fn only_while<T>(may_go_on: impl Fn() -> bool, call: impl Future<Output = T>) -> T {
    let mut call = pin!(call);
    poll_fn(|context| if may_go_on() { call.as_mut().poll(context) } else { Poll::Pending }).await
}

#[deny(clippy::missing_trait_methods, reason = "a default method would hide the adapter's own")]
#[async_trait]
impl Adapter for Fenced {
    fn capabilities(&self) -> &Capabilities {
        self.adapter.capabilities()
    }

    fn account_id(&self) -> &str {
        self.adapter.account_id()
    }

    fn fits(&self, body: &Markdown) -> bool {
        self.adapter.fits(body)
    }

    async fn check(&self) -> Result<String, Disconnect> {
        self.while_held(self.adapter.check()).await
    }

    async fn diagnose(&self) -> Result<Vec<Finding>, Disconnect> {
        self.while_held(self.adapter.diagnose()).await
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        self.while_held(self.adapter.run(inbox)).await
    }

    async fn send(&self, message: &Outgoing) -> Result<Option<MessageId>, SendError> {
        self.while_held(self.adapter.send(message)).await
    }

    async fn read_back(&self, message: &Outgoing, since: SystemTime) -> Result<ReadBack> {
        self.while_held(self.adapter.read_back(message, since)).await
    }

    async fn remove_buttons(&self, id: &MessageId, message: &Outgoing) -> Result<(), SendError> {
        self.while_held(self.adapter.remove_buttons(id, message)).await
    }

    fn message_of_draft(&self, draft: &DraftId) -> Option<MessageId> {
        self.adapter.message_of_draft(draft)
    }

    fn is_preview(&self, draft: &DraftId) -> bool {
        self.adapter.is_preview(draft)
    }

    async fn upload(&self, message: &Outgoing, file: &Upload) -> Result<(), SendError> {
        self.while_held(self.adapter.upload(message, file)).await
    }

    async fn open_draft(&self, message: &Outgoing) -> Result<DraftId, SendError> {
        self.while_held(self.adapter.open_draft(message)).await
    }

    async fn edit_draft(&self, draft: &DraftId, message: &Outgoing, stage: Stage) -> Result<(), SendError> {
        self.while_held(self.adapter.edit_draft(draft, message, stage)).await
    }

    async fn delete_draft(&self, to: &Address, draft: &DraftId) -> Result<(), SendError> {
        self.while_held(self.adapter.delete_draft(to, draft)).await
    }

    async fn download(&self, attachment: &Attachment, limit: usize) -> Result<Vec<u8>> {
        self.while_held(self.adapter.download(attachment, limit)).await
    }

    async fn attachment_name(&self, attachment: &Attachment) -> Option<String> {
        self.while_held(self.adapter.attachment_name(attachment)).await
    }

    async fn look_up_name(&self, person: &UserId) -> Option<String> {
        self.while_held(self.adapter.look_up_name(person)).await
    }

    async fn list_groups(&self) -> Result<Option<Vec<Group>>> {
        self.while_held(self.adapter.list_groups()).await
    }

    async fn look_up(&self, address: &Address, message: &MessageId) -> Result<Vec<Excerpt>> {
        self.while_held(self.adapter.look_up(address, message)).await
    }

    async fn read_history(
        &self,
        address: &Address,
        reader: &UserId,
        before: Option<&MessageId>,
        limit: usize,
    ) -> Result<Vec<PastMessage>> {
        self.while_held(self.adapter.read_history(address, reader, before, limit)).await
    }

    async fn set_typing(&self, to: &Address, message: &MessageId, state: TypingState) -> Result<()> {
        self.while_held(self.adapter.set_typing(to, message, state)).await
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_call_neither_begins_nor_goes_on_once_the_fence_has_ceased_to_hold() {
        let (holds, requests) = (Cell::new(true), Cell::new(0));
        let call = async || {
            loop {
                requests.set(requests.get() + 1);
                tokio::task::yield_now().await;
            }
        };
        let mut under_way = pin!(only_while(|| holds.get(), call()));
        (&mut under_way).now_or_never();
        assert_eq!(requests.get(), 1);

        holds.set(false);
        under_way.now_or_never();
        only_while(|| holds.get(), call()).now_or_never();
        assert_eq!(requests.get(), 1);
    }
}
