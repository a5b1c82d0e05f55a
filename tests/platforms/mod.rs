//! What is particular to each platform.

mod dingtalk;
mod discord;
mod feishu;
mod feishu_webhook;
mod matrix;
mod slack;
mod telegram;
mod wecom;
