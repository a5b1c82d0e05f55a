//! What an app needs from Feishu. Setup by QR code asks for exactly this, and setup by hand lists it.

/// The scopes, one a line.
macro_rules! scopes {
    () => {
        "im:message.p2p_msg:readonly\nim:message.group_at_msg:readonly\nim:message:send_as_bot\n\
         im:message:readonly\nim:message:recall\nim:message.reactions:write_only\nim:message.reactions:read\n\
         im:resource\ncardkit:card:write\nim:chat:read\ncontact:contact.base:readonly\ncontact:user.base:readonly\n\
         application:application:self_manage\napplication:app_slash_command:read\n\
         application:app_slash_command:write\ndocs:document.comment:read\ndocs:document.comment:create"
    };
}

/// The events, one a line.
macro_rules! events {
    () => {
        "im.message.receive_v1\nim.message.recalled_v1\nim.message.reaction.created_v1\n\
         im.message.reaction.deleted_v1\ndrive.notice.comment_add_v1"
    };
}

pub(crate) use {events, scopes};

/// The callback for a press of a button.
pub(crate) const PRESS_CALLBACK: &str = "card.action.trigger";
