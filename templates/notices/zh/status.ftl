## Status

status-session =
    - 模型：{ $model }
    - 当前对话：{ $messages } 条消息，{ $waiting } 条正在回答或排队
status-connecting = - { $platform }：正在连接
status-connected = - { $platform }：已连接
status-down = - { $platform }：未连接，仍在重试：{ $cause }
status-stopped = - { $platform }：已停止：{ $cause }
status-warning = - { $platform }：警告：{ $cause }
status-model-failing = - { $model } 在 { $time } 出错，之后还没有成功回答过。{ $cause }
status-model-recovered = - { $model } 上次出错是在 { $time }，现已恢复。{ $cause }
status-outbox = - 待发消息：{ $waiting } 条等待中，{ $failed } 条发送失败
status-undelivered = - 无法送达 `{ $location }`：{ $cause }
status-not-sent-yet = - 尚未发往 `{ $location }`：{ $cause }
status-more-in-private = 详情请私聊查询。
