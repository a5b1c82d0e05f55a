//! The editor, as one session reaches it.

use agent_client_protocol::{
    Client, Error,
    v1::{
        ConnectionTo,
        schema::{
            PermissionOption, RequestPermissionOutcome, RequestPermissionRequest, SessionId, SessionNotification,
            SessionUpdate, ToolCallUpdate,
        },
    },
};

use crate::stdio::Output;

#[derive(Clone)]
pub(crate) struct Editor {
    pub connection: ConnectionTo<Client>,
    pub output: Output,
    pub session: SessionId,
}

impl Editor {
    pub(crate) async fn send(&self, update: SessionUpdate) {
        self.output.has_room().await;
        // This fails only once the connection has ended, and then the session is being closed.
        let _ = self.connection.send_notification(SessionNotification::new(self.session.clone(), update));
    }

    /// Dropping the future withdraws the request.
    pub(crate) async fn ask(
        &self,
        call: ToolCallUpdate,
        options: Vec<PermissionOption>,
    ) -> Result<RequestPermissionOutcome, Error> {
        let request = RequestPermissionRequest::new(self.session.clone(), call, options);
        Ok(self.connection.send_request(request).block_task().await?.outcome)
    }
}
