## Approvals

approval-needed = 可以执行下面的操作吗？
approval-how = 回复 { $slash }approve 同意，{ $slash }deny 拒绝。`{ $slash }approve session` 在本次对话中允许这类操作，`{ $slash }approve always` 则一直允许。{ $minutes } 分钟内不回复视为拒绝。
approval-how-once = 回复 { $slash }approve 同意，{ $slash }deny 拒绝。{ $minutes } 分钟内不回复视为拒绝。
approval-how-by-reaction = 也可以给这条消息加表情：👍 表示批准这一次，👎 表示拒绝。
approval-for-member = 这是成员 { $name }（`{ $person }`）的请求。
approval-for-program = 这是 `{ $person }` 的请求，来自程序而不是聊天。
approval-forwarded = 这一步需要所有者批准，我已经去问了。
weak-identity = 这个平台上的发送者可以被伪造，所以我不在这里接受批准。如果愿意承担这个风险，请在 .env 中设置 `{ $variable }=true`。
weak-identity-command = 这个平台上的发送者可以被伪造，所以 { $command } 在这里不可用。请在别的平台上发送；如果愿意承担这个风险，请在 .env 中设置 `{ $variable }=true`。
approval-unasked = 这一步需要所有者批准，但我没有别的聊天可以去问，所以没有执行。
approval-for-weak-identity = 这是 `{ $person }` 的请求，该平台上的发送者可以被伪造。
approval-still-waits = 上面的请求还在等批准。从现在起，只有它的按钮、{ $slash }approve 或 { $slash }deny 才算答复。
approve-usage = 请只发送 { $slash }approve，或在后面加上 `session` 或 `always`。
approved-once = 已批准，仅此一次。
approved-session = 已批准，本次对话内有效。
approved-always = 已批准，今后一直有效。如需撤回，请修改 config.yaml 里的 `command_allowlist`。
denied = 已拒绝。
nothing-waits = 这里没有在等待这个答复的事项。
answered-too-early = 你的答复早于完整的提问送达，因此无效。请重新答复。
several-wait = 有多项在等待。请指明哪一项，例如 `{ $slash }approve #{ $id }`：
tools-list = { $count ->
    [0] 我在这里没有可用的工具。
   *[other] 我在这里可用的工具：{ $names }
}
mcp-reloading = { $count ->
    [0] 没有启用任何 MCP 服务器。可以用 `hermes mcp add` 添加。
   *[other] 正在启动 { $count } 个 MCP 服务器。
}
mcp-ready = { $name }：{ $count } 个工具
mcp-failed = { $name } 无法使用：{ $cause }
yolo-on = 本次对话中执行有风险的命令前不再询问。再发送一次 { $slash }yolo 即可恢复。
yolo-off = 执行有风险的命令前会重新询问。
call-interrupted = 运行 { $tool } 时我被重启了，不确定它是否已经完成。未经同意我不会再次运行。
button-once = 仅此一次
button-session = 本次对话
button-always = 一直允许
button-deny = 拒绝
buttons-chosen = 已选择：{ $choice }
buttons-expired = 已超时，未收到答复。
buttons-withdrawn = 已撤回，无需答复。
risk-leaves-sandbox = 在沙箱之外运行，可以读到我的密钥。
risk-no-sandbox = 这台主机上没有可用的沙箱，它可以读到我的密钥。`hermes doctor` 会说明原因。
risk-uses-credentials = 可以使用你的 SSH 密钥和其他登录凭据，以及 Docker 等服务。
risk-reaches-host = 会运行命令或写入文件，可能向外发送数据或留下指令。
risk-reaches-other-chat = 会发送到别的聊天。
risk-reaches-network = 会访问服务器，可能把数据带过去。
risk-changes-skill = 会修改技能，以后的对话会照着做。
risk-repeat = 之前被中断过，可能已经执行。
risk-changes-disks = 会改动磁盘或分区。
risk-runs-hidden-code = 会运行下载的或隐藏的代码。
risk-deletes-folders = 会删除整个文件夹。
risk-deletes-files = 会删除文件。
risk-deletes-data = 可能删除数据库数据、容器或云资源。
risk-runs-as-another-user = 会以 root 或其他用户身份运行。
risk-changes-keys-or-startup = 会修改密钥、启动文件或定时任务。
risk-changes-system = 会修改系统设置或导致停机。
risk-stops-processes = 会停止或重启进程、服务。
risk-sends-data = 会向外发送数据。
risk-discards-git-work = 会丢弃 git 改动或历史。
risk-installs-software = 会安装或卸载软件。
risk-opens-permissions = 会让所有用户都能修改文件。
risk-starts-programs-from-code = 会通过内联代码启动其他程序。
risk-writes-outside = 可能写入工作目录之外。
risk-runs-script = 这是 Python 脚本，命令能做的事它都能做。
risk-marked-tool = 按照设置，使用这个工具前需要询问。
risk-tool-may-write = 这个工具可能会修改或删除内容。
risk-unreadable = 无法解析，未能检查。
