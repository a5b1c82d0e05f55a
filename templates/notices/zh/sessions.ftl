## Past conversations

title-is = 当前对话的标题是“{ $title }”。
title-none = 当前对话还没有标题。可以用 `{ $slash }title <标题>` 设置。
sessions-none = 你在这里还没有对话。
sessions-intro = 你在这里最近的对话。发送 `{ $slash }resume` 加序号或标题即可回到该对话。
sessions-past = { $label }（{ $time }，{ $messages } 条消息）
sessions-current = { $label }（当前对话，{ $messages } 条消息）
resumed = 已回到“{ $label }”。
resume-unknown = 你在这里没有这个对话。{ $slash }sessions 可以列出你的对话。
resume-lost-rights = 那个对话用到了你已无权使用的工具，无法继续。
resume-elsewhere = 那个对话正在另一个终端中打开，请先在那里退出。
branched = 已复制对话，现在是在“{ $title }”里。发送 `{ $slash }resume { $id }` 可以回到原来的对话。
nothing-to-branch = 还没有可以复制的对话。
undone = 已撤回从“{ $text }”起的 { $turns } 轮对话。工具已执行的操作不会撤销。
undo-usage = 请单独发送 { $slash }undo，或加上轮数，例如 `{ $slash }undo 2`。
nothing-to-undo = 当前对话没有可撤回的内容。
nothing-to-retry = 当前对话没有可重新回答的消息。
still-answering = 我还在回答。请稍等，或先发送 { $slash }stop。

## A message during a turn

busy-mode = { $mode ->
    [interrupt] 现在的模式是打断（interrupt）：新消息会中止正在进行的回答。
    [steer] 现在的模式是引导（steer）：新消息会在下一次工具调用后加入正在进行的回答。
   *[queue] 现在的模式是排队（queue）：新消息会等正在进行的回答结束。
  }
busy-usage = 发送 `{ $slash }busy queue`、`{ $slash }busy steer` 或 `{ $slash }busy interrupt` 可以更改，对所有聊天生效。
busy-saved = 已保存，对所有聊天生效。
