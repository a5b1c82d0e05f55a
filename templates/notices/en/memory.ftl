## Memory

memory-empty = I remember nothing here yet.
memory-intro = { $whose ->
    [owners] What I remember for the owners:
    [group] What I remember in this group:
    [shared] What I remember, which everybody shares:
   *[member] What I remember in this chat:
  }
memory-kind = { $kind ->
    [user] About you
    [fact] Facts
    [retired] Removed in the background, and no longer used
   *[memory] Notes
  }
memory-more = { $slash }memory list { $page } shows more ({ $count } left).
memory-usage = `{ $slash }memory forget <id or words>` erases one entry, and `{ $slash }memory forget all` erases them all.
memory-no-match = No entry has that id or those words. { $slash }memory shows them all.
memory-which = Several entries have those words. Give the id of one:
memory-not-all = Others use this memory too, so only an owner can erase all of it. You can erase one entry at a time.
memory-erased = { $count ->
    [one] Erased one entry.
   *[other] Erased { $count } entries.
  } What was said in a conversation stays there, and I can still find it, until an owner deletes that with `hermes sessions delete`.
memory-entry-gone = that entry has been changed or erased meanwhile
memory-no-room = that would take { $used } characters, and there is room for { $limit }. Merge or remove entries to make room. { $entries }
