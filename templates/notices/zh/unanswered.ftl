## Messages that get no answer

queue-full = 已有 { $limit } 条消息在排队，这一条没有收下。请等我回答后再发，或使用 { $slash }stop。
too-fast = 你发得太快，有消息没有收下。请等一分钟再重发。所有者可以调高 `members.messages_per_minute`。
not-in-chat = 我不在这个聊天里，命令没有执行。请在与我的私聊里发送，或先邀请我加入。
chat-has-new-id = 这个聊天换了 ID，而它的设置里还是旧 ID，所以我没有读你的消息。请所有者把 config.yaml 中 `chats` 下的 `{ $old }` 改为 `{ $new }`，然后再发一次。
unreadable-attachment = 我打不开你发的附件，请改用文字、图片或文件发送。
unreadable-message = 我读不了这种消息，请改用文字、图片或文件发送。
unreadable-encrypted = 我无法解密这个聊天里的消息。请再发一次；如果仍然不行，请联系机器人的管理员。
too-many-attempts = 回答“{ $text }”时连续三次被中断，回答失败。如果仍然需要，请再发一次。
report-unanswered = 这条报告没能处理，原样转给你。原因可以用 `hermes trace` 查看。
message-failed = 内部错误导致我无法处理这条消息。机器人的管理员可以在日志中找到原因。
submission-failed = 未能处理 { $sender } 发来的内容。{ $cause }
rights-changed = 回答期间你的权限变了，所以我停下了。请再问一次。
possible-repeat = （重发，可能与之前的消息重复。）
possible-repeat-file = （文件「{ $name }」是重发的，可能重复。）
agent-away = 我现在无法在这里回答，也没有保存你的消息。请稍后再发一次。
