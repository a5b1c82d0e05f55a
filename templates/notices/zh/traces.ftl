## Traces. The outcomes, remedies and steps are plain text.

trace-intro = 最近的消息。发送 `{ $slash }trace` 加编号可查看其中一条的全过程。
trace-none = 最近没有收到消息。
trace-unknown = 没有这条消息的记录。`{ $slash }trace list` 可以列出我收到的消息。
trace-stranger = 已拒绝：发送者未获准使用
trace-no-mention = 已忽略：没有 @ 机器人
trace-chat-not-served = 已忽略：机器人不服务这个聊天
trace-bot = 已忽略：发送者是机器人
trace-bot-loop = 已忽略：连续只有机器人在发言
trace-repeat = 已忽略：平台重复推送
trace-too-fast = 已拒绝：发送太快
trace-hourly-limit = 已拒绝：发送者已达到这个平台每小时的上限
trace-queue-full = 已拒绝：排队的太多
trace-empty = 没有可回答的内容
trace-command = 命令
trace-reply = 已作为对提问的答复
trace-queued = 正在排队
trace-running = 正在回答
trace-merged = 已与 #{ $into } 合并处理
trace-answered = 已回答
trace-undelivered = { $verdict }，但未送达
trace-silent = 无需回复
trace-failed = 失败
trace-over-budget = 超出预算
trace-stopped = 已停止
trace-recalled = 已被发送者撤回
trace-set-aside = 三次中断后失败
trace-dropped = 已丢弃：发送者不再获准使用，或定时任务已删除
trace-stranger-remedy = 要放行此人，请发送 /allow { $person }，或把 { $id } 加入 .env 中的 { $platform }_ALLOWED_USERS。
trace-no-mention-remedy = 要让某个群无需 @ 也能得到回答，请把它加入 .env 中的 { $platform }_FREE_RESPONSE_CHATS。
trace-chat-not-served-remedy = 请检查 { $platform }_ALLOWED_CHATS、{ $platform }_IGNORED_CHATS、{ $platform }_GROUP_POLICY、{ $platform }_DM_POLICY，以及 config.yaml 里这个聊天自己的白名单。
trace-bot-remedy = 要回答机器人，请在 .env 中设置 { $platform }_ALLOW_BOTS=mentions。
trace-too-fast-remedy = 这个上限由 config.yaml 中的 members.messages_per_minute 设定。
step-in = 已接收
step-due = 到期
step-queue = 排队 { $time } 后开始
step-notes = 记忆：提示词中带有笔记
step-facts = 记忆：召回了事实 { $facts }
step-skills = 技能：{ $names }
step-model = 模型 { $model }{ $purpose ->
    [answer] {""}
    [subagent] （子任务）
    [summary] （摘要）
    [review] （复盘）
    [vision] （看图）
   *[other] （{ $purpose }）
  } · { $time }
step-no-reply = 没有回复
step-tool = 工具 { $call } · { $outcome ->
    [running] 运行中
    [unknown] 结果未知
    [refused] 被拒绝
    [failed] 失败 · { $time }
   *[done] 完成 · { $time }
  }
step-delivered = { $time } 后送达 { $target }
step-undelivered-yet = 等待送往 { $target }
step-undelivered = 未能送达 { $target }
step-thumb-up = { $person } 点了赞
step-thumb-down = { $person } 点了踩
