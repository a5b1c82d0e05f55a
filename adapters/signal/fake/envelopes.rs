//! The service's messages as the daemon's envelopes.

use hermes_test_world::service::{Change, IncomingMessage, Media, Service};
use serde_json::{Value, json};

use crate::{
    conditions::Conditions,
    ids::{self, time_of},
};

pub(crate) fn payload(service: &Service, conditions: &Conditions, incoming: &IncomingMessage) -> Value {
    let (user, account) = (incoming.user, conditions.account());
    let mut envelope = json!({"source": conditions.number(user).unwrap_or(ids::uuid(user)),
        "sourceNumber": conditions.number(user), "sourceUuid": ids::uuid(user), "sourceName": user, "sourceDevice": 1,
        "timestamp": time_of(incoming.number)});
    if conditions.untrusted.contains(&user) {
        let exception = json!({"message": "Untrusted identity", "type": "UntrustedIdentityException"});
        return json!({"account": ids::number(account), "envelope": envelope, "exception": exception});
    }
    let data = data_message(service, conditions, incoming);
    let edit = match incoming.change {
        Some(Change::Edit(number)) => {
            Some(json!({"editMessage": {"targetSentTimestamp": time_of(number), "dataMessage": data}}))
        }
        _ => None,
    };
    let content = if let Some(content) = conditions.envelopes.get(incoming.text.as_str()) {
        content.clone()
    } else if user == account {
        let mut sent = edit.unwrap_or(data);
        let is_note = incoming.group.is_none();
        sent["destinationNumber"] = is_note.then(|| ids::number(account)).into();
        sent["destinationUuid"] = is_note.then(|| ids::uuid(account)).into();
        json!({"syncMessage": {"sentMessage": sent}})
    } else {
        edit.unwrap_or(json!({"dataMessage": data}))
    };
    envelope.as_object_mut().unwrap().extend(content.as_object().unwrap().clone());
    json!({"account": ids::number(account), "envelope": envelope})
}

fn data_message(service: &Service, conditions: &Conditions, incoming: &IncomingMessage) -> Value {
    let mut data =
        json!({"timestamp": time_of(incoming.number), "message": null, "expiresInSeconds": 0, "viewOnce": false});
    if let Some(group) = incoming.group {
        data["groupInfo"] = json!({"groupId": ids::group(group), "groupName": service.group_name(group),
            "revision": 1, "type": "DELIVER"});
    }
    if let Some(target) = incoming.reacts_to {
        let author = conditions.account();
        data["reaction"] = json!({"emoji": incoming.text, "targetAuthorNumber": ids::number(author),
            "targetAuthorUuid": ids::uuid(author), "targetSentTimestamp": ids::own_time_of(target),
            "isRemove": incoming.change.is_some()});
        return data;
    }
    if let Some(Change::Delete(number)) = incoming.change {
        data["remoteDelete"] = json!({"timestamp": time_of(number)});
        return data;
    }
    (data["message"], data["mentions"]) = words(conditions, incoming);
    if let Some(file) = &incoming.file {
        let mime = match file.kind {
            Media::Picture => "image/png",
            Media::Voice => "audio/aac",
            Media::File => "application/octet-stream",
        };
        data["attachments"] = json!([{"contentType": mime, "filename": (file.kind != Media::Voice).then_some(&file.name),
            "id": format!("{}.bin", incoming.number), "size": file.bytes.len()}]);
    }
    if let Some(quoted) = &incoming.quotes {
        let (text, mentions) = words(conditions, quoted);
        data["quote"] = json!({"id": time_of(quoted.number), "authorNumber": conditions.number(quoted.user),
            "authorUuid": ids::uuid(quoted.user), "text": text, "mentions": mentions, "attachments": []});
    }
    data
}

/// The text with a placeholder for each mention, and the mentions with their offsets in UTF-16 units.
fn words(conditions: &Conditions, incoming: &IncomingMessage) -> (Value, Value) {
    let mut text = incoming.with_markup(&incoming.text, |_| "\u{fffc}".into());
    if incoming.mention {
        text.insert_str(0, "\u{fffc} ");
    }
    let starts = text.encode_utf16().enumerate().filter(|(_, unit)| *unit == 0xfffc).map(|(start, _)| start);
    let mention = |start| {
        let name = if incoming.mention && start == 0 { conditions.account() } else { incoming.names.unwrap() };
        json!({"name": conditions.number(name).unwrap_or(ids::uuid(name)), "number": conditions.number(name),
            "uuid": ids::uuid(name), "start": start, "length": 1})
    };
    let mentions = starts.map(mention).collect();
    (Some(text).filter(|text| !text.is_empty()).into(), mentions)
}
