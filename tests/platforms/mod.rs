//! What is particular to each platform.

#[cfg(feature = "dingtalk")]
mod dingtalk;

#[cfg(feature = "discord")]
mod discord;

#[cfg(feature = "feishu")]
mod feishu;
#[cfg(feature = "feishu")]
mod feishu_webhook;

#[cfg(feature = "matrix")]
mod matrix;

#[cfg(feature = "slack")]
mod slack;

#[cfg(feature = "telegram")]
mod telegram;

#[cfg(feature = "wecom")]
mod wecom;
