## Traces. The outcomes, remedies and steps are plain text.

trace-intro = The latest messages. `{ $slash }trace` with a number shows one in full.
trace-none = No message has reached me lately.
trace-unknown = I have no such message on record. `{ $slash }trace list` shows those that reached me.
trace-stranger = rejected: the sender is not let in
trace-no-mention = ignored: the bot was not mentioned
trace-chat-not-served = ignored: this chat is not served
trace-bot = ignored: the sender is a bot
trace-bot-loop = ignored: only bots have spoken for too long
trace-repeat = ignored: the platform delivered it again
trace-too-fast = rejected: the sender wrote too fast
trace-hourly-limit = rejected: the sender has reached this platform's limit for an hour
trace-queue-full = rejected: too much was waiting
trace-empty = nothing in it to answer
trace-command = command
trace-reply = taken as the reply to a question
trace-queued = waiting in the queue
trace-running = being answered
trace-merged = taken together with #{ $into }
trace-answered = answered
trace-undelivered = { $verdict }, but not delivered
trace-silent = nothing to say
trace-failed = failed
trace-over-budget = over budget
trace-stopped = stopped
trace-recalled = deleted by its sender
trace-set-aside = failed after three interruptions
trace-dropped = dropped: its sender is no longer let in, or its job is gone
trace-stranger-remedy = To let them in, send /allow { $person }, or add { $id } to { $platform }_ALLOWED_USERS in .env.
trace-no-mention-remedy = To have a group answered without a mention, add it to { $platform }_FREE_RESPONSE_CHATS in .env.
trace-chat-not-served-remedy = Check { $platform }_ALLOWED_CHATS, { $platform }_IGNORED_CHATS, { $platform }_GROUP_POLICY, { $platform }_DM_POLICY and the chat's own allowlist in config.yaml.
trace-bot-remedy = To answer bots, set { $platform }_ALLOW_BOTS=mentions in .env.
trace-too-fast-remedy = The limit is members.messages_per_minute in config.yaml.
step-in = accepted
step-due = fell due
step-queue = began after { $time } in the queue
step-notes = memory: the notes were in the prompt
step-facts = memory: recalled the facts { $facts }
step-skills = skills: { $names }
step-model = model { $model }{ $purpose ->
    [answer] {""}
   *[other] {" "}({ $purpose })
  } · { $time }
step-no-reply = no reply
step-tool = tool { $call } · { $outcome ->
    [running] running
    [unknown] outcome unknown
   *[other] { $outcome } · { $time }
  }
step-delivered = delivered to { $target } after { $time }
step-undelivered-yet = waiting to be delivered to { $target }
step-undelivered = not delivered to { $target }
step-thumb-up = thumbs up from { $person }
step-thumb-down = thumbs down from { $person }
