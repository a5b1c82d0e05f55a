## Commands. `$slash` is what starts a command on the platform.

command-new = 开始新对话
command-stop = 停止正在进行的回答
command-status = 查看运行状态
command-whoami = 查看你的 ID 和角色
command-sethome = 把定时任务的结果发到这个聊天
command-help = 列出命令
help-intro = 直接给我发消息即可。命令：
unknown-command = 没有 { $command } 这个命令。发送 { $slash }help 查看全部命令。
owners-only = 只有所有者可以使用 { $command }。机器人的管理员把 `{ $person }` 加入 `GATEWAY_OWNERS` 后，你就是所有者。
command-failed = 命令执行失败：{ $cause }
new-session = 已开始新对话。
stopped = { $waiting ->
    [0] 已停止。
   *[other] 已停止，并丢弃了排队中的 { $waiting } 条消息。
  }
nothing-to-stop = 当前没有正在进行的任务。
whoami =
    - 你：`{ $person }`
    - 角色：{ $role ->
        [owner] 所有者
       *[member] 成员
      }
    - 当前聊天：`{ $location }`
home-set = 已把这个聊天设为主频道，定时任务的结果会发到这里。
home-hint = 定时任务的结果还没有去处。请在要接收结果的聊天里发送 { $slash }sethome。
home-not-here = 终端不能作为主频道。请在聊天里发送 /sethome。

## Status

status-session =
    - 模型：{ $model }
    - 当前对话：{ $messages } 条消息，{ $waiting } 条正在回答或排队
status-connecting = - { $platform }：正在连接
status-connected = - { $platform }：已连接
status-down = - { $platform }：未连接，仍在重试：{ $cause }
status-stopped = - { $platform }：已停止：{ $cause }
status-warning = - { $platform }：警告：{ $cause }
status-outbox = - 待发消息：{ $waiting } 条等待中，{ $parked } 条无法送达
status-parked = - 无法送达 `{ $location }`：{ $cause }
status-more-in-private = 详情请私聊查询。

## Messages that get no answer

queue-full = 已有 { $limit } 条消息在排队，这一条没有收下。请等我回答后再发，或使用 { $slash }stop。
unreadable-attachment = 我在这里只能读文字，看不到你发的附件。
unreadable-encrypted = 我无法解密这个聊天里的消息。请再发一次；如果仍然不行，请联系机器人的管理员。
set-aside = 回答“{ $text }”时连续三次被中断，已将它搁置。如果仍然需要，请再发一次。
possible-repeat = （重发，可能与之前的消息重复。）

## Answers that went wrong

cut-off = （回答到这里达到了模型的长度上限。）
no-tools = 这个模型不支持工具，接下来我将不使用工具。
failed-empty = 模型没有给出回答，请再试一次。
failed-endless = 这个任务步骤太多仍未完成，我已停止。
failed-bad-key = 模型服务商拒绝了密钥，请机器人的管理员检查。
failed-no-credit = 模型服务商的账户余额不足。
failed-busy = 模型繁忙，请稍后再试。
failed-unreachable = 没能从模型得到回答，请稍后再试。
failed-too-long = 内容超出了模型的容量。请缩短消息，或发送 { $slash }new 重新开始。
failed-filtered = 这条消息被模型的内容审核拒绝了。
failed-unknown-model = 服务商不认识所配置的模型，请机器人的管理员检查模型名称。
failed-other = 模型无法回答这条消息，原因见日志。

## Jobs

job-failed = 定时任务“{ $name }”失败了：{ $cause }
