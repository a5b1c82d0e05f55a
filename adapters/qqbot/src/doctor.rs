//! The checks of `hermes doctor`: whether QQ would let this machine connect.

use hermes_adapter::{Disconnect, Finding, both};

use crate::{
    api::{Api, number},
    error::{ApiError, LIST_THE_ADDRESS, UNLISTED_ADDRESS},
};

pub(crate) async fn diagnose(api: &Api) -> Result<Vec<Finding>, Disconnect> {
    Ok(vec![match api.get("gateway/bot").await {
        Ok(gateway) if number(&gateway["session_start_limit"]["remaining"]) == Some(0) => Finding::failure(
            both("the bot has used up today's connections", "机器人今天的连接次数已用完"),
            both(
                "stop any other program that connects as this bot, and wait for up to a day",
                "请停掉其他使用这个机器人的程序，最多等待一天",
            ),
        ),
        Ok(_) => Finding::ok(both("QQ lets this machine connect", "QQ 允许本机连接")),
        Err(ApiError::Refused(error)) if error.is(UNLISTED_ADDRESS) => {
            Finding::failure(both("QQ refuses calls from this machine", "QQ 拒绝来自本机的调用"), LIST_THE_ADDRESS)
        }
        Err(failure) => return Err(failure.into()),
    }])
}
