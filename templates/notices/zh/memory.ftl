## Memory

memory-empty = 我在这里还没有记住任何内容。
memory-intro = { $whose ->
    [owners] 我为所有者记住的内容：
    [group] 我在这个群里记住的内容：
    [shared] 我记住的内容（所有人共用）：
   *[member] 我在这个对话里记住的内容：
  }
memory-kind = { $kind ->
    [user] 关于你
    [fact] 事实
    [retired] 已在后台移除，不再使用
   *[memory] 笔记
  }
memory-more = 还有 { $count } 条，发送 { $slash }memory list { $page } 查看。
memory-usage = `{ $slash }memory forget <编号或关键词>` 删除一条，`{ $slash }memory forget all` 全部删除。
memory-no-match = 没有这个编号或含这些词的条目。发送 { $slash }memory 查看全部。
memory-which = 有多条含这些词，请给出其中一条的编号：
memory-not-all = 这份记忆还有别人在用，只有所有者能全部删除。你可以逐条删除。
memory-erased = 已删除 { $count } 条。对话里说过的话仍留在那段对话中，我还能搜到，直到所有者用 `hermes sessions delete` 删除那段对话。
memory-entry-gone = 这条记忆已经被修改或清除了
memory-no-room = 这需要 { $used } 个字符，而上限是 { $limit }。请先合并或删除一些条目。
