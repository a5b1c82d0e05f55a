## Jobs

job-failed = 定时任务「{ $name }」失败了：{ $cause }{ $again ->
    [0] { "" }
   *[other] { " " }我会按原计划继续尝试，恢复后再通知你。
  }
job-recovered = 定时任务「{ $name }」已恢复正常。
job-undelivered = 定时任务「{ $name }」的结果没能送达 `{ $location }`：{ $cause }
job-late = （迟到了：原定于 { $due }。）
job-line = - `{ $id }` { $name }：{ $schedule }。{ $next }
job-line-for-owner = { $line }（创建者：{ $creator }；发到：{ $chats }{ $script }）
job-line-script = ；脚本：{ $script }
job-creator-terminal = 命令行
job-no-chat = 本地
job-next = 下次：{ $time }
job-next-after-pause = 已暂停到 { $until }。下次：{ $time }
job-no-next = { $state ->
    [paused] 已暂停。
   *[completed] 不会再运行。
  }
job-changed = { $done ->
    [paused] 已暂停「{ $name }」。
    [paused-until] 「{ $name }」{ $next }
    [ended] 「{ $name }」已过结束日期，不会再运行。
    [resumed] 已恢复「{ $name }」。{ $next }
    [skipped] 已跳过「{ $name }」的下一次运行。{ $next }
    [removed] 已删除「{ $name }」。
   *[started] 已开始运行「{ $name }」。
  }
jobs-none = 这里还没有定时任务。告诉我要做什么、什么时候做，就能创建一个。
jobs-of-others = - 另有 { $count } 个发到这里的任务属于别人，只有创建者或所有者可以查看和修改。
jobs-more = - 还有 { $count } 个，可用 `hermes cron list` 查看
jobs-usage = 发送 `{ $slash }cron`，后面加上 `暂停`、`恢复`、`跳过`、`运行` 或 `删除`，以及任务的名称或 ID。暂停可以有期限：`{ $slash }cron 暂停 早报 到下周一`。
timezone = 你的时区是 { $zone }，现在是 { $time }。新任务会使用它，已有的任务不变，需要的话可以让我改。修改方法：`{ $slash }timezone 北京`
timezone-unknown = 没有叫「{ $name }」的时区。请使用 `北京`、`Europe/Berlin` 这样的名称，或 `default`。
holidays-unknown = 这个版本还没有 { $year } 年的放假安排。届时按工作日运行的任务只会跳过周末、1 月 1 日、5 月 1 至 2 日和 10 月 1 至 3 日，春节等假期照常运行，调休上班日不运行。请在国务院公布后升级 hermes，或把日期写进 `holidays.txt`。

## Errors, which are plain text

job-unknown = 没有叫「{ $name }」的任务，请先列出任务，查看名称或 ID
job-name-shared = 有几个任务都叫「{ $name }」，请改用 ID：{ $ids }
job-of-another = 任务「{ $name }」是别人的，只有创建者或所有者可以查看和修改
job-is-over = 任务 { $id } 已经结束，要再运行请给它设定新的时间
job-is-paused = 任务 { $id } 已暂停，请先恢复
job-not-paused = 任务 { $id } 没有暂停
job-no-run-after-pause = 任务 { $id } 在 { $until } 之后不会再运行，请修改它的时间，或删除它
job-never-due = 按这个时间永远不会运行，请检查日期，以及开始和结束日期
job-is-running = 任务 { $id } 正在运行，或在等网关启动
job-has-reader = 任务 { $id } 要读取这个任务的结果，请先删除它，或修改它的 context_from
job-machine-for-owners = 只有所有者的任务可以有脚本、工作目录或已批准的命令
job-model-unusable = 它指定的模型无法使用
job-input-gone = 它要读取的任务 { $id } 已不存在，请修改它的 context_from
job-input-of-another = 只有所有者的任务可以读取别人的任务 { $id } 的结果，请修改它的 context_from
job-input-private = 任务 { $id } 有专用的模型，结果不能交给其他服务商。请让这个任务也用那个模型，或修改它的 context_from
job-script-failed = 脚本出错：{ $cause }
job-script-missing = { $folder } 里没有脚本 { $name }，请把它放进去
job-script-too-slow = 运行超过了 { $limit }
job-script-interrupted = 被重启打断了，脚本不会重复运行
job-script-no-terminal = 这个任务没有 terminal 工具集
job-script-too-long = 输出超过了 { $kib } KiB，请减少输出

## The state of a run, and warnings about a job. These are plain text.

run-outcome = { $outcome ->
    [running] 正在运行
    [queued] 正在排队
    [silent] 无事可报
    [failed] 失败
    [skipped] 已跳过
    [missed] 已错过
   *[ok] 成功
}
run-undelivered = { $outcome }，但未送达
run-undelivered-yet = { $outcome }，尚未送达
run-skipped-on-request = 按要求跳过
run-overlapped = 上一次运行还没有结束
run-missed = 从那时起共 { $count } 次
job-warning-no-target = 还没有主聊天，所以结果会发到某位所有者的私聊，否则留在发件箱里。请在应当接收结果的聊天里发送 /sethome，或指定发送目标。
job-warning-utc = 没有设置时区，所以这些时间是 UTC。
job-warning-holidays = 还不知道 { $year } 年的法定节假日，届时只会避开周末、1 月 1 日、5 月 1–2 日和 10 月 1–3 日。可以升级 hermes，或把日期写进 holidays.txt。
job-needs-schedule = 任务需要一个时间安排，例如“每天早上9点”
job-needs-prompt = 任务需要说明要做什么
job-not-made = 模型没能据此生成任务。它说：{ $reply }
