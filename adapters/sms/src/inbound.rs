//! Incoming texts as [`Event`]s, whether they came by the webhook or from the list.

use hermes_adapter::{Attachment, ChatKind, Event, MessageId, Place, Sender, Unreadable};
use tracing::info;

use crate::{
    api::{Api, ApiError, Message},
    files,
    settings::phone_number,
    signature::Fields,
};

/// Twilio answers these itself when one stands alone. `YES` opts in too, but is also an ordinary answer.
const KEYWORDS: [&str; 12] =
    ["STOP", "STOPALL", "UNSUBSCRIBE", "CANCEL", "END", "QUIT", "REVOKE", "OPTOUT", "START", "UNSTOP", "HELP", "INFO"];

pub(crate) struct Incoming {
    pub sid: String,
    from: String,
    body: String,
    attachments: Vec<Attachment>,
    /// How many files Twilio says that it has.
    num_media: usize,
}

impl Incoming {
    pub(crate) fn posted(fields: &Fields) -> Self {
        let (sid, num_media) = (fields.get("MessageSid"), fields.get("NumMedia").parse().unwrap_or(0));
        let attachment = |index| {
            let media = fields.get(&format!("MediaUrl{index}")).rsplit('/').next()?;
            files::attachment(sid, media, fields.get(&format!("MediaContentType{index}")))
        };
        Self {
            sid: sid.into(),
            from: fields.get("From").into(),
            body: fields.get("Body").into(),
            attachments: (0..files::MAX_MEDIA.min(num_media)).filter_map(attachment).collect(),
            num_media,
        }
    }

    pub(crate) async fn listed(api: &Api, message: Message) -> Result<Self, ApiError> {
        let num_media = message.num_media.and_then(|number| number.parse().ok()).unwrap_or(0);
        Ok(Self {
            attachments: if num_media > 0 { files::list(api, &message.sid).await? } else { Vec::new() },
            sid: message.sid,
            from: message.from.unwrap_or_default(),
            body: message.body.unwrap_or_default(),
            num_media,
        })
    }

    pub(crate) fn into_event(self) -> Option<Event> {
        // Whoever sends under a name or a short code chooses it freely, and takes no reply.
        let from = phone_number(&self.from).filter(|number| *number == self.from)?;
        if let Some(keyword) = KEYWORDS.iter().find(|keyword| keyword.eq_ignore_ascii_case(self.body.trim())) {
            info!("sms: {from} sent {keyword}, which Twilio answers itself");
            return None;
        }
        let sender = Sender::person(&from);
        Some(Event {
            unreadable: (self.attachments.len() < self.num_media).then_some(Unreadable::Attachment),
            attachments: self.attachments,
            ..Event::new(MessageId::new(self.sid), Place::chat(from), ChatKind::Direct, sender, self.body)
        })
    }
}
