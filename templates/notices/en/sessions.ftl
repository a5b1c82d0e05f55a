## Past conversations

title-is = This conversation is called “{ $title }”.
title-none = This conversation has no title. Give it one with `{ $slash }title <title>`.
sessions-none = You have no conversations here yet.
sessions-intro = Your latest conversations here. `{ $slash }resume` with a number or a title goes back to one.
sessions-past = { $label } ({ $time }, { $messages } messages)
sessions-current = { $label } (this one, { $messages } messages)
resumed = Back in “{ $label }”.
resume-unknown = You have no such conversation here. { $slash }sessions lists yours.
resume-lost-rights = That conversation had tools that you no longer have, so it cannot go on.
resume-elsewhere = That conversation is open in another terminal. Close it there first.
branched = This is now “{ $title }”, a copy of the conversation. `{ $slash }resume { $id }` goes back to the original.
nothing-to-branch = There is no conversation to copy yet.
undone = { $turns ->
    [one] Took back “{ $text }” and its answer.
   *[other] Took back { $turns } exchanges, from “{ $text }” on.
  } What tools did stays done.
undo-usage = Send { $slash }undo by itself, or with the number of exchanges, as in `{ $slash }undo 2`.
nothing-to-undo = There is nothing to take back in this conversation.
nothing-to-retry = There is no message to answer again in this conversation.
still-answering = I am still answering. Wait for that, or send { $slash }stop first.

## A message during a turn

busy-mode = { $mode ->
    [interrupt] The mode is interrupt: a new message stops the answer in progress.
    [steer] The mode is steer: a new message joins the answer in progress, after its next tool call.
   *[queue] The mode is queue: a new message waits for the answer in progress.
  }
busy-usage = `{ $slash }busy queue`, `{ $slash }busy steer` or `{ $slash }busy interrupt` changes that for all chats.
busy-saved = Saved for all chats.
