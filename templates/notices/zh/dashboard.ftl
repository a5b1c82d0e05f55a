### The words of the dashboard. They are plain text, which the templates escape.

## The frame

dashboard-nav-overview = 概览
dashboard-nav-chat = 对话
dashboard-nav-messages = 消息
dashboard-nav-jobs = 定时任务
dashboard-nav-people = 成员
dashboard-nav-memory = 记忆
dashboard-nav-skills = 技能
dashboard-nav-usage = 用量
dashboard-nav-settings = 设置
dashboard-nav-more = 更多
dashboard-sections = 栏目
dashboard-skip = 跳到正文
dashboard-agent = 智能体
dashboard-read-only = 只读
dashboard-back = 返回
dashboard-cancel = 取消
dashboard-save = 保存
dashboard-saved = 已保存。
dashboard-edit = 编辑
dashboard-delete = 删除
dashboard-deleted = 已删除。
dashboard-show = 显示
dashboard-optional = 可不填
dashboard-pages = 翻页
dashboard-page = 第 { $page } 页
dashboard-previous = 上一页
dashboard-next = 下一页
dashboard-no-match = 没有找到匹配的内容。
dashboard-operator = 本机管理员
dashboard-source = { $source ->
    [cli] 终端
    [cron] 定时任务
    [dashboard] 控制台
    [api_server] API
    [webhook] Webhook
    [mcp] MCP
    [batch] 批处理
   *[other] { $source }
}
dashboard-direct-chat = { $platform } 私聊
dashboard-group = { $platform } 群 { $id }

## Failures

dashboard-failure = { $status ->
    [401] 请先登录
    [404] 没有找到
    [421] 未知的地址
    [503] 暂时不可用
   *[other] 出了点问题
}
dashboard-away = 连不上网关，正在重试。你输入的内容不会丢失。
dashboard-unsent = 网关没有响应。请再试一次，操作不会重复执行。
dashboard-conflict = 下面是现在保存的内容。你的输入还在上面；再保存一次就会覆盖它。
dashboard-needs-script = 控制台需要 JavaScript 才能登录、实时更新和保存。
dashboard-signed-out = 请在私聊里给机器人发送 /dashboard，或执行 `hermes dashboard`，然后打开得到的链接。
dashboard-not-found = 这项内容不存在，可能已被修改或删除。
dashboard-not-running = 智能体暂时没有在这里运行。页面会自动恢复；`hermes status` 可以查看原因。
dashboard-wrong-host = 控制台不接受这个域名。请用 `hermes dashboard --url` 登记它的地址。
dashboard-wrong-origin = 这个请求不是从控制台的地址发出的。如果用了代理，请用 `hermes dashboard --url` 登记代理的地址。
dashboard-too-large = 内容太大了。一条消息的文件合计最多 20 MB，代理的限制可能更小。
dashboard-done-already = 这项操作已经完成过了。
dashboard-failed-before = 这项操作第一次就失败了。再试一次可以看到原因。
dashboard-outcome-unknown = 这项操作已经开始，但还没有结果。请先确认它是否已生效，再决定是否重试。
dashboard-holds-hidden-secret = 文本里有被隐藏的密钥，保存会丢掉它。请删掉 [redacted]，或到机器上直接编辑。

## Signing in

dashboard-switched-on = 控制台已开启，设置保存在 { $path }。
dashboard-no-gateway = 控制台由网关提供，而网关没有运行。请用 `hermes gateway start` 或 `hermes gateway run` 启动。
dashboard-not-listening = 网关还没有在这个地址上监听；`hermes logs` 可以查看原因。
dashboard-sign-in = 登录
dashboard-sign-in-title = 登录 hermes
dashboard-sign-in-how = 这个浏览器会保持登录 30 天。链接只能用一次，请在你打算使用的浏览器里打开。
dashboard-signed-in-already = 你已经登录了
dashboard-link-used = 这个链接已用过或已过期。请给机器人发送 /dashboard，或执行 `hermes dashboard`，获取新链接。
dashboard-security = 安全
dashboard-sign-ins = 已登录的浏览器
dashboard-no-sign-ins = 没有人登录这个智能体。
dashboard-this-browser = 当前
dashboard-unused-link = 尚未使用的链接
dashboard-from-to = { $since } 至 { $until }
dashboard-revoke = 撤销
dashboard-ask-revoke = 让那个浏览器退出登录？
dashboard-revoked = 已撤销。
dashboard-sign-out = 退出登录
dashboard-ask-sign-out = 退出登录？再次登录需要新的链接。
dashboard-audit = 审计记录
dashboard-no-calls = 还没有工具调用，也没有在这里做过更改。
dashboard-decided-by = 由 { $who } 审批
dashboard-call-running = 进行中
dashboard-call-done = 完成
dashboard-call-failed = 失败
dashboard-call-refused = 未执行
dashboard-call-unknown = 结果未知

## Overview

dashboard-concerns = 需要处理的事
dashboard-all-well = 一切正常，没有需要处理的事。
dashboard-concern-agent = 智能体 { $agent } 无法运行
dashboard-concern-settings = 设置的更改被拒绝，仍在使用之前的设置
dashboard-concern-bot = { $platform } 未连接
dashboard-concern-bot-warns = { $platform } 有警告
dashboard-concern-no-bot = 还没有接入任何平台
dashboard-concern-undelivered = { $count } 条消息未能送达
dashboard-concern-problems = 最近一天有 { $count } 条消息或任务没有得到回答
dashboard-concern-stuck = 发往 { $to } 的消息尚未送达，正在重试
dashboard-concern-approvals = { $count } 个操作等待批准
dashboard-concern-requests = { $count } 人申请使用
dashboard-concern-model = 模型 { $model } 出错后还没有恢复
dashboard-concern-budget = 今天的预算快用完了
dashboard-concern-budget-spent = 今天的预算已用完
dashboard-concern-backup = 上一次备份失败了
dashboard-concern-notes = { $count } 个笔记文件无法读取
dashboard-concern-broken-skills = { $count } 个技能无法使用
dashboard-concern-pending-skills = { $count } 个新技能等你决定
dashboard-bots = 机器人
dashboard-bot-state = { $state ->
    [connected] 已连接
    [connecting] 正在连接
    [down] 正在重连
   *[stopped] 已停止
}
dashboard-next-job = 下个任务
dashboard-nodes = 节点
dashboard-node-state = { $state ->
    [running] 运行中
    [stopping] 正在停止
   *[silent] 无响应
}
dashboard-since = { $time } 启动
dashboard-queues = 队列
dashboard-queue-queued = 排队中
dashboard-queue-running = 回答中
dashboard-queue-waiting = 待发送
dashboard-queue-failed = 未送达

## Chat

dashboard-new-chat = 新对话
dashboard-sessions = 历史对话
dashboard-sessions-shown = 这里是所有者在各个平台上的对话，不包括成员和群里的对话。
dashboard-search-sessions = 搜索对话内容
dashboard-no-sessions = 还没有对话。
dashboard-untitled = 未命名
dashboard-message-count = { $count } 条消息
dashboard-chat-intro = 有什么想问的？智能体带着所有者的记忆，由 { $model } 回答。
dashboard-write = 输入消息
dashboard-attach = 添加文件
dashboard-send = 发送
dashboard-stop = 停止
dashboard-working = 正在处理
dashboard-earlier = 更早的消息
dashboard-latest = 最新的消息
dashboard-cut-off = 回答达到了模型的长度上限，被截断了。
dashboard-session-elsewhere = 这段对话（{ $source }）在这里只能查看，不能继续。
dashboard-too-many-messages = 排队的消息太多了。请停止一些，或等待回答。
dashboard-ask-delete-session = 删除这段对话和其中的文件？此操作无法撤销。
dashboard-approval = 需要批准
dashboard-approve-once = 允许一次
dashboard-approve-session = 本次对话允许
dashboard-approve-always = 始终允许
dashboard-ask-always = 以后同类操作都不再询问，直接允许？
dashboard-deny = 拒绝
dashboard-approved = 已允许。
dashboard-denied = 已拒绝。
dashboard-approval-over = 这个操作已不在等待：它已在别处处理，或已超时。

## Messages

dashboard-search-messages = 按人、聊天或内容搜索
dashboard-view-people = 来自用户
dashboard-view-runs = 任务运行
dashboard-view-problems = 有问题的
dashboard-no-people = 最近没有收到消息。
dashboard-no-runs = 最近没有任务运行。
dashboard-no-problems = 最近没有出问题的消息。
dashboard-messages-kept = 这里包含最近 30 天、最多 20,000 条消息和任务运行。
dashboard-time = 时间
dashboard-place = 聊天
dashboard-sender = 发送者
dashboard-steps = 处理过程
dashboard-open-session = 查看对话
dashboard-open-job = 查看任务
dashboard-undelivered = 未送达
dashboard-no-undelivered = 没有发送失败的消息。
dashboard-not-delivered-to = 未能送达 { $to }
dashboard-retry = 重新发送
dashboard-retry-all = 全部重发
dashboard-ask-retry-all = 重新发送全部 { $count } 条消息？
dashboard-retried = 已排队重新发送。
dashboard-drop = 丢弃
dashboard-drop-all = 全部丢弃
dashboard-ask-drop = 丢弃这条消息？它将不会再发送。
dashboard-ask-drop-all = 丢弃全部 { $count } 条消息？它们将不会再发送。
dashboard-dropped = 已丢弃。

## People

dashboard-search-people = 按名字或 ID 搜索
dashboard-nobody = 还没有人给机器人发过消息。有人发来后会出现在这里，由你决定是否放行。
dashboard-no-name = 未提供名字
dashboard-you = 你
dashboard-code = 配对码 { $code }
dashboard-open-to-all = { $platforms } 上的任何人都可以使用机器人。
dashboard-standing-waiting = 申请使用
dashboard-standing-owner = 所有者
dashboard-standing-member = 成员
dashboard-standing-unlisted = 不在名单
dashboard-standing-refused = 已拒绝
dashboard-standing-removed = 已移除
dashboard-allow = 放行
dashboard-refuse = 拒绝
dashboard-promote = 设为所有者
dashboard-demote = 改为成员
dashboard-remove = 移除
dashboard-no-request = 这条申请已不在等待。
dashboard-ask-promote = 把 { $who } 设为所有者？所有者可以在这台机器上执行命令。名字谁都能改，请以 ID 为准。
dashboard-ask-demote = 把 { $who } 改为成员？对方在控制台的登录会失效。
dashboard-ask-remove = 移除 { $who }？在你再次放行之前，对方不能使用机器人。
dashboard-budget = 已用比例
dashboard-budgets = 预算
dashboard-budgets-how = 每项上限按天计算，先达到哪项就以哪项为准。可以写 20万 或 2.50。
dashboard-budget-overall = 所有人合计
dashboard-budget-member = 每位成员
dashboard-budget-job = 每个定时任务
dashboard-unit-tokens = Token 数
dashboard-unit-dollars = 美元
dashboard-unit-yuan = 人民币（元）
dashboard-no-limit = 不限

## Jobs

dashboard-new-job = 新建任务
dashboard-edit-job = 编辑任务
dashboard-search-jobs = 按名称或内容搜索
dashboard-no-jobs = 还没有定时任务。它可以每天早上给你发新闻，或每周五提醒一个群。
dashboard-job-sentence = 用一句话说
dashboard-job-sentence-example = 每个工作日早上 8 点半，把上海的天气发给我
dashboard-job-fill-in = 帮我填好
dashboard-job-when = 什么时候
dashboard-job-when-example = 每个工作日早上8点半
dashboard-job-prompt = 做什么
dashboard-job-no-agent = 不调用模型，原样发送这段文字
dashboard-job-previous = 把上次的结果给模型看，只报告新内容
dashboard-job-needs-chat = 这个任务指定了自己的模型、工具或技能，表单里填不下。请在“对话”里让智能体创建。
dashboard-no-cronjob = 你所在的平台关闭了 cronjob 工具集，因此不能创建或编辑任务。
dashboard-job-deliver = 发送到
dashboard-job-all = 各平台的主聊天
dashboard-job-local = 不发送，只保存结果
dashboard-job-name = 名称
dashboard-job-zone = 时区
dashboard-job-runs-left = 剩余次数
dashboard-wrong-repeat = 次数必须是整数，或者留空。
dashboard-job-schedule = 时间安排
dashboard-job-next-runs = 接下来
dashboard-job-next = 下次：{ $time }
dashboard-job-script = 脚本
dashboard-weekday = { $day ->
    [1] 周一
    [2] 周二
    [3] 周三
    [4] 周四
    [5] 周五
    [6] 周六
   *[7] 周日
}
dashboard-job-paused = 已暂停
dashboard-job-over = 已结束
dashboard-made-by = 创建者：{ $who }
dashboard-run-now = 立即运行
dashboard-pause = 暂停
dashboard-resume = 恢复
dashboard-skip-next = 跳过下次
dashboard-ask-skip = 跳过 { $time } 的这次运行？
dashboard-ask-delete-job = 删除“{ $name }”及其运行记录和结果？
dashboard-job-started = 已开始运行。
dashboard-job-was-paused = 已暂停。
dashboard-job-resumed = 已恢复。
dashboard-job-skipped = 已跳过下一次运行。
dashboard-last-result = 最近一次结果
dashboard-runs = 运行记录
dashboard-no-runs-yet = 还没有运行过。
dashboard-delivery = { $state ->
    [delivered] 已送达
    [waiting] 尚未送达
   *[failed] 未送达
}

## Memory

dashboard-owners = 所有者
dashboard-whose-memory = 谁的记忆
dashboard-other-memories = 成员和群另有 { $count } 份记忆，只有所有者能看到。
dashboard-memory-memory = 笔记
dashboard-memory-user = 关于用户
dashboard-memory-fact = 事实
dashboard-memory-retired = 已被任务或回顾移除
dashboard-fullness = 已用 { $used } / { $limit } 字符
dashboard-notes-off = 笔记功能已关闭。
dashboard-search-memory = 搜索记忆
dashboard-no-memory = 还没有记住任何事。可以告诉智能体要记什么，或在下面添加。
dashboard-new-note = 添加一条记忆
dashboard-note-file = 保存位置
dashboard-remember = 记住
dashboard-correct = 修改
dashboard-erase = 清除
dashboard-ask-erase = 清除“{ $text }”？此操作无法撤销。
dashboard-erased = 已清除。

## Skills

dashboard-search-skills = 搜索技能
dashboard-no-skills = 还没有技能。智能体学会做某件事后会提出新技能。
dashboard-skill-broken = 有一个技能无法使用：{ $cause }
dashboard-skill-state = { $state ->
    [pending] 等你决定
    [learnt] 仅所有者
    [patched] 所有者改过
    [external] 外部
   *[installed] 所有人可用
}
dashboard-skill-uses = { $count ->
    [0] 未使用过
   *[other] 用过 { $count } 次，{ $well } 次顺利
}
dashboard-skill-removed = 这个技能已被移除。回滚到某个版本即可恢复。
dashboard-keep = 保留
dashboard-share = 共享
dashboard-discard = 丢弃
dashboard-uninstall = 卸载
dashboard-ask-share = 把 { $name } 共享给所有获准的人？他们能读到它的全部内容。
dashboard-ask-discard = 移除 { $name }？它的历史版本会保留，可以回滚。
dashboard-versions = 版本
dashboard-version = 版本 { $number }
dashboard-reason = { $key ->
    [found-on-disk] 在磁盘上发现
    [edited-by-an-owner] 所有者编辑
    [kept] 已保留
    [shared] 已共享
    [discarded] 已丢弃
    [uninstalled] 已卸载
   *[other] { $reason }
}
dashboard-changes = 这个版本的改动
dashboard-same-text = 文本与上一个版本相同。
dashboard-roll-back = 回滚到这个版本
dashboard-ask-roll-back = 把技能恢复成版本 { $number }？现在的内容会保留为一个版本。

## Usage

dashboard-period = 时间范围
dashboard-period-today = 今天
dashboard-period-7 = 近 7 天
dashboard-period-30 = 近 30 天
dashboard-period-month = 本月
dashboard-period-last-month = 上月
dashboard-today = 今天
dashboard-cost = 费用
dashboard-tokens = Token
dashboard-calls = 模型调用
dashboard-cached = 缓存命中
dashboard-call-count = { $count } 次调用
dashboard-show-tokens = 按 Token 显示
dashboard-show-cost = 按费用显示
dashboard-chart = 每日用量，最高 { $top }
dashboard-each-day = 每天的数字
dashboard-unpriced = 有 { $count } 次调用的模型没有价格，未计入费用。
dashboard-by-model = 按模型
dashboard-by-person = 按人
dashboard-by-job = 按任务
dashboard-by-chat = 按聊天
dashboard-others = 其余 { $count } 项
dashboard-no-usage = 这段时间没有用量。

## Settings

dashboard-persona = 人设
dashboard-persona-how = 每段对话都以这段文字开头。成员的对话也会用到它，请不要写入隐私内容。
dashboard-model = 模型
dashboard-provider = 服务商
dashboard-address = 地址
dashboard-server-name = 给这个服务器起个名字
dashboard-service = 服务区域
dashboard-mainland = 中国大陆
dashboard-international = 国际
dashboard-key = API 密钥
dashboard-get-key = 获取密钥
dashboard-secret-kept = 已保存，留空则不变
dashboard-model-name = 模型名称
dashboard-list-models = 列出可用模型
dashboard-models-found = 从 { $count } 个模型中选择
dashboard-no-models = 服务商没有列出模型，请直接填写名称。
dashboard-check-and-save = 验证并保存
dashboard-model-saved = 模型已应答，现已设为主模型。
dashboard-platforms = 平台
dashboard-not-set-up = 未接入
dashboard-make-bot = 如何创建机器人
dashboard-make-bot-by-hand = 或者手动创建机器人，再粘贴密钥
dashboard-scan = 扫描二维码
dashboard-scan-yourself = 请本人扫码，不要给别人看：扫码的人可能成为所有者。
dashboard-show-code = 显示二维码
dashboard-qr-code = 二维码
dashboard-code-content = 二维码的文字内容
dashboard-open-code = 不扫码，直接在这台设备上打开
dashboard-scanner-owns = { $id } 扫了码，已是所有者。想在哪个聊天接收定时任务的结果，就在那里发送 /sethome。
dashboard-last-steps-by-hand = 连接之后（手动创建的机器人才需要）
dashboard-login-waiting = 正在等待{ $platform }……
dashboard-login-go-on = 继续
dashboard-login-try-again = 再试一次
dashboard-login-check-again = 再验证一次
dashboard-login-give-up = 放弃
dashboard-login-close = 关闭
dashboard-login-over = 这次登录已经不需要回答了。
dashboard-login-not-owner = 发起这次登录的人已不是所有者，所以没有保存任何内容。
dashboard-then-list = 陌生人在那里得不到回复。如果你还不是那里的所有者，请把你的 ID 加入 .env 的 { $allowlist }，再到“成员”里选择“设为所有者”。{ $hint }
dashboard-variant = 账号类型
dashboard-ask-disconnect = 试用这些凭据可能让正在运行的机器人断线几分钟。继续吗？
dashboard-known-as = 凭据有效，机器人是 { $bot }。
dashboard-last-steps = 连接之后
dashboard-then-promote = 如果你还不是那里的所有者，你的申请会出现在“成员”里，选择“设为所有者”即可。
