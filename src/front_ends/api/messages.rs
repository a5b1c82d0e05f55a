//! Reads the messages of a request, in the forms of both chat completions and responses.

use data_url::DataUrl;
use hermes_runtime::{GivenMessage, Input, Picture};
use serde_json::Value;

use crate::error::ApiError;

const MAX_MESSAGES: usize = 5000;

/// A conversation in which the user and the assistant take turns. The client's own tool calls are left out.
#[derive(Default)]
pub(crate) struct Transcript {
    /// The texts of the system messages.
    instructions: Vec<String>,
    pub messages: Vec<GivenMessage>,
}

impl Transcript {
    pub(crate) fn add_instructions(&mut self, text: Option<String>) {
        self.instructions.extend(text.filter(|text| !text.trim().is_empty()));
    }

    /// Adds the field `param`, which is a list of messages or else the user's text.
    pub(crate) fn add(&mut self, param: &str, value: Value) -> Result<(), ApiError> {
        let messages = match value {
            Value::Null => Vec::new(),
            Value::String(_) => vec![value],
            Value::Array(messages) if messages.len() <= MAX_MESSAGES => messages,
            Value::Array(_) => return Err(ApiError::invalid(param, format!("it can have {MAX_MESSAGES} messages"))),
            _ => return Err(ApiError::invalid(param, "it must be a text or a list of messages")),
        };
        for (index, message) in messages.into_iter().enumerate() {
            self.add_message(&format!("{param}[{index}]"), message)?;
        }
        Ok(())
    }

    pub(crate) fn instructions(&self) -> Option<String> {
        if self.instructions.is_empty() { None } else { Some(self.instructions.join("\n\n")) }
    }

    /// Takes the message that is to be answered. What is left is the history.
    pub(crate) fn take_input(&mut self, param: &str) -> Result<Input, ApiError> {
        match self.messages.pop() {
            Some(GivenMessage::User(input)) => Ok(input),
            _ => Err(ApiError::invalid(param, "it must end with a message from the user that is not empty")),
        }
    }

    fn add_message(&mut self, param: &str, message: Value) -> Result<(), ApiError> {
        let (role, content) = match &message {
            Value::String(_) => ("user", &message),
            Value::Object(fields) => match (fields.get("role").and_then(Value::as_str), message["type"].as_str()) {
                (Some(role), _) => (role, &message["content"]),
                (None, None | Some("message")) => ("user", &message["content"]),
                (None, Some(kind)) if kind.starts_with("input_") => {
                    return Err(ApiError::invalid(param, "a part must stand in the `content` of a message"));
                }
                (None, Some(_)) => return Ok(()),
            },
            _ => return Err(ApiError::invalid(param, "it must be an object with `role` and `content`")),
        };
        let read = || read_content(&format!("{param}.content"), content);
        match role {
            "system" | "developer" => self.add_instructions(Some(read()?.text)),
            "user" => self.add_user_message(read()?),
            "assistant" => self.add_answer(read()?.text),
            "tool" | "function" => {}
            _ => return Err(ApiError::invalid(format!("{param}.role"), "it must be system, user or assistant")),
        }
        Ok(())
    }

    pub(crate) fn add_user_message(&mut self, input: Input) {
        match self.messages.last_mut() {
            _ if input.text.trim().is_empty() && input.pictures.is_empty() => {}
            Some(GivenMessage::User(last)) => {
                last.text.extend(["\n\n", &input.text]);
                last.pictures.extend(input.pictures);
            }
            _ => self.messages.push(GivenMessage::User(input)),
        }
    }

    fn add_answer(&mut self, text: String) {
        match self.messages.last_mut() {
            _ if text.trim().is_empty() => {}
            Some(GivenMessage::Assistant(last)) => last.extend(["\n\n", &text]),
            Some(GivenMessage::User(_)) => self.messages.push(GivenMessage::Assistant(text)),
            // Some providers refuse a history that opens with a greeting.
            None => {
                let opening = Input { text: "(The conversation begins.)".into(), ..Input::default() };
                self.messages.extend([GivenMessage::User(opening), GivenMessage::Assistant(text)]);
            }
        }
    }
}

/// Reads a text, or a list of parts.
pub(crate) fn read_content(param: &str, content: &Value) -> Result<Input, ApiError> {
    let parts = match content {
        Value::Null => &[],
        Value::String(_) => std::slice::from_ref(content),
        Value::Array(parts) => parts.as_slice(),
        _ => return Err(ApiError::invalid(param, "it must be a text or a list of parts")),
    };
    let mut texts = Vec::new();
    let mut pictures = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let wrong = |problem| ApiError::invalid(format!("{param}[{index}]"), problem);
        match (part.as_str(), part["type"].as_str()) {
            (Some(text), _) => texts.push(text),
            (_, Some("text" | "input_text" | "output_text")) => {
                texts.push(part["text"].as_str().ok_or_else(|| wrong("`text` must be a string"))?)
            }
            (_, Some("refusal")) => texts.extend(part["refusal"].as_str()),
            (_, Some("image_url" | "input_image")) => {
                let url = part["image_url"].as_str().or(part["image_url"]["url"].as_str()).unwrap_or_default();
                let problem = "`image_url` must be an http(s) address, or a data URL of a picture";
                pictures.push(read_picture(url).ok_or_else(|| wrong(problem).with_code("unsupported_content_type"))?);
            }
            _ => return Err(wrong("only text and pictures are taken").with_code("unsupported_content_type")),
        }
    }
    Ok(Input { text: texts.join("\n"), pictures, files: Vec::new() })
}

fn read_picture(url: &str) -> Option<Picture> {
    if url.starts_with("http://") || url.starts_with("https://") {
        return Some(Picture::Url(url.into()));
    }
    let data = DataUrl::process(url).ok().filter(|data| data.mime_type().type_ == "image")?;
    Some(Picture::Bytes(data.decode_to_vec().ok()?.0))
}
