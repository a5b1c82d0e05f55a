## Questions of `hermes setup`, which are plain text

setup-start-over = 重新开始
setup-check-again = 再检查一次
setup-set-variable = 设置一个变量（如代理），再检查一次
setup-what-now = 接下来怎么办？
setup-variable = 变量名：
setup-value = 变量的值：
setup-name-alone = ✗ 只输入名称，不要带 `=`。下一步再填值。
setup-saved = 已保存到 { $path }。
setup-needed = 这一项必须填写。
setup-intro = 每个回答都先试用再保存。按 Esc 或 Ctrl-C 退出，已保存的内容会保留。
setup-left = 设置提前退出了；再运行一次即可继续
setup-no-model = 无
setup-finish = 不用了，完成
setup-menu-model = 模型：{ $model }
setup-more = 还要添加或修改什么吗？
setup-running = 网关正在运行，几秒内就会用上这些设置。`hermes { $flag }status` 显示它的状态。
setup-served = 全部就绪。这个配置档案由默认配置档案的网关运行，而那个网关还没有启动。启动方式：
      hermes -p default gateway install
setup-pausing = 在你发来消息之前，网关会暂停这个智能体，其他智能体不受影响。
setup-needs-model = 机器人还需要一个模型：`hermes setup model`。
setup-needs-platform = 用 `hermes` 在终端里聊天，用 `hermes gateway setup` 添加聊天平台。
setup-done = 全部就绪。有两种启动方式：
      hermes gateway install   作为服务运行，关闭终端后仍在
      hermes gateway           在这个终端里运行
    如果它不回答，`hermes doctor` 会找出原因。
setup-which-platform = 用哪个平台？
setup-platform-ready = { $platform }（已设置）
setup-provider = { $id ->
    [deepseek] 深度求索 DeepSeek
    [zai] 智谱 GLM（Z.AI）
    [kimi-coding-cn] 月之暗面 Kimi（国内站）
    [kimi-coding] 月之暗面 Kimi（国际站）
    [alibaba] 通义千问 Qwen（阿里云百炼）
    [alibaba-coding-plan] 阿里云编程套餐（国际站）
    [minimax-cn] 稀宇科技 MiniMax（国内站）
    [minimax] 稀宇科技 MiniMax（国际站）
    [xiaomi] 小米 MiMo
    [stepfun] 阶跃星辰 StepFun（Step Plan 订阅）
    [tencent-tokenhub] 腾讯混元 TokenHub
    [ollama] Ollama（本机）
    [lmstudio] LM Studio（本机）
    [custom] 其他兼容 OpenAI 的服务（如硅基流动、火山方舟）
    [echo] 不用模型：复述每条消息
   *[other] { $title }
  }
setup-keep = 保留现有的凭据吗？
setup-switch-on = 它已被关闭。要打开吗？
setup-disconnects = 试用这些凭据可能让正在运行的网关断线几分钟。继续吗？
setup-checking = 正在检查凭据（{ $platform }）…
setup-variant = 你用的是哪一种？
setup-how-to-connect = 要怎样连接机器人？
setup-scan = 扫描二维码
setup-paste = 粘贴密钥
setup-try-again = 再试一次
setup-set-variable-and-try = 设置一个变量（如代理），然后继续
setup-scan-yourself = 请本人扫码，不要给别人看：扫码的人可能成为所有者。
setup-code-content = 二维码的内容是：
setup-code-is-large = 二维码需要 { $columns } 列、{ $rows } 行。如果显示不全，请缩小字号。
setup-waiting-for-scan = 正在等待扫码……按 Ctrl-C 退出，已保存的内容会保留。
setup-code-too-long = 平台给的内容太长，无法生成二维码
setup-login-timeout = 半小时内没有完成登录；请再试一次
setup-login-wrong-owner = 平台给出的扫码人 ID 无法使用；请再试一次
setup-send-sethome = 想在哪个聊天接收定时任务的结果，就在那里发送 /sethome。
setup-no-people = 没有人会通过 { $platform } 给机器人发消息，所以那里不需要所有者。
setup-wrong-prefix = 填的不是这一项：它应以 { $prefix } 开头
setup-enter-keeps = { $name }（回车保持不变）：
setup-known-as = ✓ 凭据有效（{ $platform }），机器人是 { $bot }。
setup-write = 我现在给机器人发消息
setup-type-id = 我来输入自己的用户 ID
setup-later = 保持不变
setup-cannot-wait = 网关正在运行，所以这里无法等你的消息。先执行 `hermes gateway stop` 就可以。
setup-has-owner = 机器人已有所有者。要再加一位，或更换主聊天吗？
setup-who-owns = 谁是机器人的所有者？
setup-one-id = 请输入一个 ID。按 Esc 退出。
setup-waiting = 正在等你的消息…按 Ctrl-C 退出，已保存的内容会保留。
setup-will-answer = 网关启动后会回答这条消息。
setup-user-id = 你的用户 ID：
setup-is-you = 这是你吗？
setup-owner-power = 所有者可以在这台机器上执行命令。只有是你本人时才输入 y
setup-make-home = 把这个聊天设为主聊天吗？
setup-connecting = 正在连接（{ $platform }）…
setup-home-moves = 定时任务的结果将发到那里，不再发到 { $old }
setup-home-help = 定时任务的结果会发到那里，除非任务另有指定
setup-home-set = ✓ { $chat } 已是主聊天。
setup-first-owner = ✓ { $id } 是所有者，排在 { $allowlist } 的第一位。之后加进去的人是成员。
setup-owner = ✓ { $id } 已是所有者。`hermes pairing demote { $platform }:{ $id }` 可以撤销。
setup-needs-a-model = 还没有设置模型。按 Esc 退出。
setup-echo = 这只对本次运行有效。`--provider echo` 效果相同，且不会询问。
setup-checking-model = 正在检查模型…
setup-mainland = 中国大陆
setup-international = 国际
setup-address = 地址：
setup-whole-address = 请输入以 http:// 或 https:// 开头的完整地址。按 Esc 退出。
setup-server-name-rule = 请使用小写字母、数字和连字符，且不要与已有名称重复。
setup-which-model = 用哪个模型？
setup-which-provider = 用哪家服务商？
setup-optional-key = API 密钥，没有则直接回车：
setup-key = API 密钥：
setup-which-service = 密钥来自哪个站点？
setup-server-name = 给这台服务器起个名字：
setup-model-name = 模型名称：
setup-main-model = { $model } 现在是主模型，已写入 { $path }。
setup-answered = ✓ { $model } 已应答。
setup-key-page = 在这里创建密钥：{ $page }{ $id ->
    [copilot] {" "}（需要 Copilot Requests 权限）
   *[other] {""}
  }
setup-timezone = 你的时区：
setup-timezone-help = 定时任务和模型的时钟都使用它。可以填名称或城市，如 北京、Asia/Shanghai、London
setup-timezone-unknown = 没有这个时区。请试试 北京、Europe/Berlin 或 UTC+8。
setup-timezone-saved = ✓ 时区是 { $zone }，现在是 { $time }。
setup-timezone-move = 有 { $count } 个任务是在未设时区时按 UTC 创建的。要改为 { $zone } 的同一钟点吗？
setup-menu-timezone = 时区：{ $zone }
setup-search = 网页搜索不用密钥也能用，但常被拒绝。要稳定使用，请在 { $path } 里填写 { $variables } 中的一个。
setup-persona = 机器人的人格写在 { $path } 里，编辑这个文件即可修改。
setup-menu-keys = ↑↓ 移动，回车选定，输入文字可筛选
setup-yes = 是
setup-no = 否
setup-yes-or-no = 请输入 y（是）或 n（否）。
setup-cancelled = （已取消）
setup-credential = { $name }：
setup-model-from = { $model }（{ $provider }）
setup-model-unchanged = 模型没有更改
setup-still-to-do = 还需要在平台上完成这些（{ $platform }）：
setup-needs-a-platform = 还没有设置聊天平台。按 Esc 退出。
setup-no-connection = 等了一分钟仍没有连上；请检查网络和代理
setup-no-message = 半小时内没有收到消息
setup-connection-refused = 平台拒绝了连接：{ $cause }
setup-connection-ended = 平台断开了连接，且不再接受重连
setup-invited = { $who } 邀请了机器人。
setup-wrote = { $who } 发来消息：{ $text }
setup-wrote-in-group = { $who } 在群里发来消息：{ $text }

## What to set where nobody can be asked

setup-needs-terminal = 设置向导需要在终端里运行。没有终端时，请把以下内容写入 { $path }，再用 `hermes doctor` 检查：
setup-missing = 还缺少一些设置。请把它们设为环境变量，或写入 { $path }：
setup-missing-model = 模型：一个密钥，例如 DEEPSEEK_API_KEY；自己的服务器则填 OPENAI_BASE_URL 和 HERMES_MODEL。想不用模型先试试，可以加上 --provider echo
setup-missing-platform = 平台，任选其一：
setup-missing-zone = 定时任务用的时区：HERMES_TIMEZONE，例如 Asia/Shanghai
setup-variable-is = { $variable }：{ $what }
setup-own-id = 你自己的用户 ID。{ $hint }
setup-home-variable = 接收定时任务结果的聊天，也可以用 /sethome 设置
setup-switch-variable = true，因为别的软件也会用这些凭据
setup-scan-with = 不用设变量，运行 `hermes setup { $platform }` 后扫码
setup-only-by-scanning = { $platform }只能扫码连接，没有可填的变量。没有终端时，可以在 `hermes dashboard` 里扫码
setup-not-an-address = 地址必须以 http:// 或 https:// 开头
setup-no-reference = 这里的值不能引用变量；请直接填写值本身
setup-key-stays = 这个服务商的密钥和请求头不会发往别的地址。请把该地址添加为单独的服务器
setup-type-key = 请填写这个服务器的密钥，已保存的密钥不会发往新地址
setup-key-in-file = 这个服务器的密钥是 config.yaml 里的 `{ $setting }`；请在那里修改，或换个名字重新添加这个服务器
setup-secret-elsewhere = { $variable } 设置在网关的环境变量或 config.yaml 里，仍会被使用；请先在那里删除它
setup-budget-needs-price = { $model } 没有价格，只按金额设上限会让它无法回答；请同时设置 Token 上限
