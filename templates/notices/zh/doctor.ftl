## Findings of `hermes doctor`, which are plain text

doctor-check = { $check ->
    [settings] 设置
    [files] 文件
    [database] 数据库
    [server] 数据库端
    [clock] 时钟
    [home] 主目录
    [nodes] 节点
    [agents] 智能体
    [routes] 路由
    [gateway] 网关
    [sandbox] 沙箱
    [proxy] 代理
    [model] 模型
    [fallback] 备用模型
    [balance] 余额
    [search] 搜索
    [speech] 语音
    [skills] 技能
    [platforms] 平台
    [access] 访问
    [timezone] 时区
    [outbox] 待发消息
   *[other] { $check }
  }
doctor-summary = { $failures } 项故障，{ $warnings } 项警告。
doctor-timeout = { $seconds } 秒内没有应答
doctor-mend-first = 请先修好设置和数据库
doctor-run = 请执行 `{ $command }`
doctor-no-skill = { $chat } 绑定的技能 `{ $name }` 不存在
doctor-list-skills = `hermes skills list` 会列出 config.yaml 里可以用的名称

## This machine

doctor-correct-settings = 请在 .env 或 config.yaml 里改正；docs/settings.md 列出了全部设置
doctor-run-as-owner = 请以数据目录所属的用户运行
doctor-check-terminal = 请检查 config.yaml 里 `terminal` 下的设置
doctor-settings-read = { $path } 里的设置可以正常读取
doctor-setting-in = { $file } 里的 `{ $name }`
doctor-did-you-mean = （是想写 `{ $name }` 吗？）
doctor-unread-file = { $file }（这个文件不会被读取）
doctor-protects-nothing = 这项设置不起作用，所以没有任何保护效果：{ $setting }
doctor-no-effect = 这项设置不起作用：{ $setting }
doctor-no-effects = 这些设置不起作用：{ $names }{ $more ->
    [0] {""}
   *[other] ，以及另外 { $more } 项
  }
doctor-chmod = 请执行 `hermes doctor --fix`，或 chmod { $private } { $path }
doctor-cannot-chmod = 无法收紧 { $path } 的权限
doctor-made-private = 已修复：{ $path } 的权限从 { $mode } 改成了 { $private }
doctor-open-to-others = 本机的其他用户可以访问 { $path }（权限 { $mode }）
doctor-not-private = { $path } 的权限过宽（{ $mode }）
doctor-see-security = 有效的保护措施见 docs/security.md
doctor-correct-or-remove = 请改正或删除它
doctor-can-stay = 可以留着不管；`hermes config check` 会列出全部
doctor-private = 数据目录和其中的密钥只有你能访问
doctor-in-sandbox = 命令在沙箱里运行
doctor-on-back-end = 命令在所设置的后端上运行
doctor-set-zone = 请执行 `hermes setup timezone`
doctor-no-zone = 没有设置时区，所以定时任务和模型的时钟都按 UTC 计
doctor-zone = 时区是 { $zone }
doctor-zone-of-host = 使用本机的时区
doctor-jobs-in-utc = 有 { $count } 个定时任务创建时还没有设置时区，因此按 UTC 运行

## The database

doctor-restore = 请停止网关，把 hermes.db 及其 -wal、-shm 文件移到别处，再用 `hermes import` 恢复备份
doctor-database-sound = hermes.db 通过了 SQLite 的完整性检查，也可以写入
doctor-keeps-sending = 请排除这个原因；运行中的网关会持续重试一天
doctor-see-outbox = 先用 `hermes outbox` 查看，再用 `hermes outbox retry` 重发，或用 `hermes outbox drop` 丢弃
doctor-raise-rate = 可以调高 `members.messages_per_minute`
doctor-database-damaged = hermes.db 已损坏：{ $damage }
doctor-no-owner = 机器人还没有所有者（{ $platform }）
doctor-nobody-rejected = 最近 { $days } 天没有人被拒绝
doctor-outbox = { $waiting } 条等待发送，{ $failed } 条发送失败
doctor-stuck = 发往 { $to } 的一条消息一直发不出去：{ $cause }
doctor-unsent = 发往 { $to } 的一条消息发送失败：{ $cause }
doctor-rejected = { $who } 在 { $time } 被拒绝
doctor-too-fast = { $rejection }，因为发消息太快
doctor-let-in-owner = 要让对方成为所有者，请设置 { $line }
doctor-let-in-member = 要让对方成为成员，请设置 { $line }

## What lies beyond this machine

doctor-check-proxy = 请检查网络和代理的地址
doctor-check-model = 请检查网络和代理，或用 `hermes setup model` 另选一个模型
doctor-check-fallback = 请检查网络，以及 config.yaml 里的备用模型
doctor-restart = 请执行 `hermes gateway restart`
doctor-check-network = 请检查网络；如果这里访问不了该平台，请设置代理
doctor-not-running = 没有运行
doctor-start = 请执行 `hermes gateway`，或用 `hermes gateway install` 把它装成服务
doctor-starting = 正在启动
doctor-running = 正在运行
doctor-no-proxy = 没有设置
doctor-no-model = 还没有设置；请执行 `hermes setup model`
doctor-no-platform = 还没有设置
doctor-add-platform = 请执行 `hermes gateway setup`
doctor-compare-permissions = 请对照 docs/platforms 里该平台的页面核对
doctor-credentials-untried = 没有试用凭据，因为那会让网关断线
doctor-not-served = 运行中的网关没有接入这个平台
doctor-see-logs = 详情见 `hermes logs`
doctor-connected = 网关已连接
doctor-connecting = 网关还在连接
doctor-ask-again = 请过一分钟再检查
doctor-keeps-connecting = 它会继续重试；详情见 `hermes logs`
doctor-other-version = 运行的是另一个版本：{ $version }
doctor-proxy-works = { $address }（{ $variable }）可以连接
doctor-proxy-unreachable = 连接不上 { $address }：{ $cause }
doctor-start-proxy = 请启动它，或改正 { $variable }
doctor-permissions-unchecked = 无法检查机器人的权限：{ $cause }
doctor-answers = 可以正常应答：{ $name }
doctor-credentials-work = 凭据有效，机器人是 { $bot }
doctor-platform-unreachable = 连接平台时出错：{ $cause }
doctor-gateway-warns = 网关发出了警告：{ $warning }
doctor-not-connected = 网关没有连上：{ $cause }
doctor-gave-up = 网关已放弃连接：{ $cause }
doctor-restart-afterwards = 解决之后，{ doctor-restart }
doctor-correct-speech = 请改正 config.yaml 里的 `stt` 或 `tts`
doctor-check-search = 请检查网络和 WEB_PROXY
doctor-search-failed = { $cause }；可以在 https://app.tavily.com 免费申请一个密钥，以 TAVILY_API_KEY 为名写入 { $path }
doctor-speech-ready = `{ $name }` 已设置
doctor-see-console = 请到服务商的控制台查看
doctor-add-credit = 请充值，否则模型不会回答
doctor-other-currency = { $provider } 的账户以 { $currency } 结算，但费用是按另一种货币统计的
doctor-set-currency = 请在 .env 里设置 HERMES_CURRENCY={ $currency }

## PostgreSQL and the nodes

doctor-check-database = 请确认数据库服务器在运行，并检查 HERMES_DATABASE_URL
doctor-postgres-works = { $name } 的数据库有响应，也可以写入
doctor-postgres-version = PostgreSQL { $version }，往返 { $milliseconds } 毫秒
doctor-not-encrypted = 到 { $name } 的连接没有加密
doctor-not-verified = 到 { $name } 的连接已加密，但没有验证服务器的身份
doctor-use-tls = 请在 HERMES_DATABASE_URL 后加上 ?sslmode=verify-full；自建的证书机构再加 sslrootcert=<文件>
doctor-no-fsync = 服务器关闭了 fsync，断电可能丢失或损坏已保存的数据
doctor-set-fsync = 请在 postgresql.conf 里设置 `fsync = on`
doctor-clock-agrees = 本机时钟与数据库的一致
doctor-clock-ahead = 本机时钟比数据库的快 { $seconds } 秒
doctor-clock-behind = 本机时钟比数据库的慢 { $seconds } 秒
doctor-set-clock = 请在两台机器上启用 NTP，因为定时任务和超时都按各节点自己的时钟计算
doctor-check-mount = 请以可写方式挂载主目录，并使用支持文件锁的文件系统，例如 NFS 4
doctor-home-works = { $path } 可以写入，文件锁也有效
doctor-home-unwritable = 无法写入 { $path }：{ $cause }
doctor-locks-fail = { $path } 里的文件锁不起作用
doctor-home-shared = 所有节点都使用这个主目录
doctor-home-elsewhere = 节点 { $name } 的主目录在 { $path }
doctor-home-not-shared = 在 { $path } 里看不到节点 { $name } 的文件锁：它用的是另一个文件夹，或者文件锁没有在机器之间传递
doctor-share-home = 请让所有节点在同一路径挂载同一个共享文件夹，并使用支持文件锁的文件系统，例如 NFS 4
doctor-no-nodes = 没有节点在运行
doctor-nodes = 正在运行：{ $names }
doctor-node-silent = 节点 { $name } 已停止续租
doctor-see-node-log = 请查看 `hermes logs --node { $name }`；它的机器人会转到其他节点
doctor-node-versions = 各节点的版本不同：{ $versions }
doctor-finish-upgrade = 请完成升级，步骤见 docs/nodes.md

## Several agents

doctor-agents-can-run = 可以运行的其他智能体：{ $count } 个
doctor-agent-cannot-run = 智能体 { $name } 无法运行：{ $cause }
doctor-agent-bot-down = 智能体 { $name } 在 { $platform } 上的机器人没有连接：{ $cause }
doctor-routes-work = 每条路由都指向网关运行的智能体
doctor-route-missing = { $platform } 上有一条路由指向配置档案 { $name }，但它不存在
doctor-create-profile = 请更正 `gateway.profile_routes`，或执行 `hermes profile create { $name }`
doctor-route-unserved = { $platform } 上有一条路由指向配置档案 { $name }，但网关不运行它
doctor-serve-profile = 请把它加入 `gateway.multiplex_profile_allowlist`
doctor-route-without-bot = 路由里写了 { $platform }，但默认配置档案在那里没有机器人
doctor-routed-bots = 它通过默认配置档案在 { $platforms } 上的机器人回答
doctor-start-default = 请执行 `hermes -p default gateway install`，这个配置档案由那个网关运行
doctor-this-agent-cannot-run = 网关在运行，但这个智能体无法运行：{ $cause }
doctor-only-programs = 没有；请求通过 API 服务或 Webhook 进入
doctor-only-others = 没有设置，网关只运行其他配置档案
