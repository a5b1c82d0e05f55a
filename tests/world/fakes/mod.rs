//! The platforms, each reduced to its wire format.

pub mod dingtalk;
pub mod discord;
pub mod feishu;
pub mod form_data;
pub mod matrix;
pub mod slack;
pub mod telegram;
pub mod wecom;
