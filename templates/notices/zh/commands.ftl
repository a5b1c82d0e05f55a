## Commands. `$slash` is what starts a command on the platform.

command-new = 开始新对话
command-stop = 停止正在进行的回答
command-retry = 重新回答上一条消息
command-compress = 把较早的消息压缩成摘要，节省 token
command-undo = 撤回最近一轮或几轮对话
command-title = 给当前对话起个标题
command-sessions = 列出你在这里的对话
command-resume = 回到你之前的某个对话
command-branch = 复制当前对话，在副本里继续
command-busy = 选择我正在回答时如何处理新消息
command-status = 查看运行状态
command-usage = 查看 token 用量和费用
command-trace = 查看上一条消息的处理过程
command-model = 查看或切换模型
command-reasoning = 查看或设置模型的思考强度
command-personality = 选择说话风格
command-tools = 查看我在这里可用的工具
command-whoami = 查看你的 ID 和角色
command-version = 查看程序版本
command-memory = 查看或删除我记住的内容
command-skills = 列出技能，或处理学到的技能
command-reload-mcp = 按当前设置重启 MCP 服务器
command-cron = 查看、暂停、跳过或删除定时任务
command-timezone = 查看或设置你的时区
command-sethome = 把定时任务的结果发到这个聊天
command-approve = 批准等待中的操作
command-deny = 拒绝等待中的操作
command-yolo = 开关有风险命令的询问
command-restart = 重启网关
command-members = 查看谁可以使用，谁在申请
command-allow = 放行某人
command-refuse = 拒绝某人的申请
command-remove = 移除某人
command-queue = 等当前的回答结束后再处理这条
command-steer = 把这条补充给正在进行的任务
command-background = 在后台另行处理这条
command-open = 允许本群所有人使用机器人，或取消
needs-text = 请把消息写在命令后面，例如 `{ $slash }queue 然后总结一下`。
background-started = 我会在后台处理，完成后在这里回复。
background-full = 后台已有 { $limit } 个任务在运行，所以没有接收这一条。
opened = 本群所有人现在都可以在这里以成员身份使用我。再发一次 { $slash }open 即可取消。
closed = 这里又只有获准的人才能使用我了。
open-not-here = 请在要开放的群里发送 { $slash }open。
command-help = 列出命令
help-intro = 直接给我发消息即可。命令：
unknown-command = 没有 { $command } 这个命令。发送 { $slash }help 查看全部命令。
owners-only = 只有所有者可以使用 { $command }。所有者发送 `{ $slash }allow { $person } owner` 或运行 `hermes pairing promote { $person }` 后，你也是所有者。
command-failed = 命令执行失败：{ $cause }
command-interrupted = 执行 { $command } 时我被中断了。再次发送之前，请先确认它是否已经生效。
new-session = 已开始新对话。
session-reset = 上一段对话已到期，现在开始新对话。发送 { $slash }resume 可以回到之前的对话。
compacting = 正在总结较早的消息…
compacted = 对话已从约 { $before } 个 token 压缩到约 { $after } 个，全部内容仍可搜索。
not-compacted = 对话保持不变：内容本来就短，或未能生成摘要。
stopped = 已停止。
stopped-commands = 已停止你的后台命令。
stopped-and-kept = 已停止。你刚才补充的话我都留着，下次继续时会照着做。
stopped-and-dropped = 已停止，并丢弃了排队中的 { $waiting } 条消息。
waits-for-turn = 收到，做完手头的事就看。想中止就说“停”或发 { $slash }stop，想补充要求请用 { $slash }steer。
waits-for-step = 收到，这一步做完就看。
waits-for-another = 收到，我还在回答这里的另一位，随后就看。
nothing-to-stop = 当前没有正在进行的任务。
whoami =
    - 你：`{ $person }`
    - 角色：{ $role ->
        [owner] 所有者
       *[member] 成员
      }
    - 当前聊天：`{ $location }`
reloaded-skills = 这个对话已更新为当前的技能。
restarting = 正在重启。进行中的回答会有片刻时间完成，消息不会丢失。
restart-refused = 没有重启，因为重启后将无法启动：{ $cause }
restart-not-here = 只有网关可以重启。请在它服务的聊天里发送，或运行 `hermes gateway restart`。
home-set = 已把这个聊天设为主聊天，定时任务的结果会发到这里。
home-hint = 没有指定发到哪里的定时任务，结果还没有去处。请在要接收它们的聊天里发送 { $slash }sethome。
home-not-here = 终端不能作为主聊天。请在聊天里发送 /sethome。

## The dashboard

command-dashboard = 获取控制台的登录链接
dashboard-link = 打开这个链接即可登录控制台。它只能用一次，{ $minutes } 分钟内有效。谁用了它就拥有你的权限，请不要转发。
dashboard-link-is-local = 它只能在运行机器人的那台机器上打开。要用手机访问，请在前面加一个 HTTPS 代理或隧道，并把地址告诉 `hermes dashboard --url`。
dashboard-in-private = 看到那个链接的人都能登录。请在和我的私聊里发送 { $slash }dashboard。
dashboard-off = 控制台没有开启。请在运行机器人的那台机器上执行一次 `hermes dashboard`。
dashboard-wrong-port = HERMES_DASHBOARD_PORT 是 `{ $port }`，但它必须是 1 到 65535 之间的端口
dashboard-wrong-url = HERMES_DASHBOARD_PUBLIC_URL 是 `{ $url }`，但它必须是不带路径的地址，例如 https://bot.example.com
sign-in-unknown = 没有编号为 { $id } 的登录；`hermes dashboard list` 可以列出它们
