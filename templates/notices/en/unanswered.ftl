## Messages that get no answer

queue-full = { $limit } messages are already waiting, so this one was not taken. Send it again when I have answered, or use { $slash }stop.
too-fast = You are writing faster than I may answer, so messages are being dropped. Wait a minute, and send them again. An owner can raise `members.messages_per_minute`.
not-in-chat = I am not in this chat, so the command did not run. Give it in your direct chat with me, or invite me here.
chat-has-new-id = This chat has a new id, and its settings still name the old one, so I have not read your message. An owner must change `{ $old }` to `{ $new }` under `chats` in config.yaml. Then send it again.
unreadable-attachment = I cannot open what you attached. Send it as text, a picture or a file.
unreadable-message = I cannot read this kind of message. Send it as text, a picture or a file.
unreadable-encrypted = I cannot decrypt messages in this chat. Try sending yours again; if that fails, tell whoever runs this bot.
too-many-attempts = I was interrupted three times while answering “{ $text }”, so the answer has failed. Send it again if you still need it.
report-unanswered = I could not handle this report, so here it is as it came. `hermes trace` has the cause.
message-failed = An internal error kept me from handling that message. Whoever runs this bot can find the cause in its log.
submission-failed = I could not answer what { $sender } sent. { $cause }
rights-changed = Your rights changed while I was answering, so I stopped. Please ask again.
possible-repeat = (Sent again; you may have this already.)
possible-repeat-file = (I sent “{ $name }” again; you may have it twice.)
agent-away = I cannot answer here just now, and have not kept your message. Please send it again later.
