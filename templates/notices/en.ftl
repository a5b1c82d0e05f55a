## Commands. `$slash` is what starts a command on the platform.

command-new = Start a new conversation
command-stop = Stop the answer in progress
command-status = Show how the bot is doing
command-whoami = Show your id and your role
command-sethome = Send scheduled results to this chat
command-help = List the commands
help-intro = Write to me and I will answer. Commands:
unknown-command = There is no command { $command }. { $slash }help lists the commands.
owners-only = Only an owner can use { $command }. Whoever runs this bot can make you one by adding `{ $person }` to `GATEWAY_OWNERS`.
command-failed = That command failed: { $cause }
new-session = Started a new conversation.
stopped = { $waiting ->
    [0] Stopped.
    [one] Stopped, and dropped the message that was waiting.
   *[other] Stopped, and dropped the { $waiting } messages that were waiting.
  }
nothing-to-stop = Nothing is running.
whoami =
    - You: `{ $person }`
    - Role: { $role ->
        [owner] owner
       *[member] member
      }
    - This chat: `{ $location }`
home-set = This chat is now the home channel: scheduled results will come here.
home-hint = Scheduled results have nowhere to go yet. Send { $slash }sethome in the chat that should get them.
home-not-here = The terminal cannot be a home channel. Send /sethome in a chat.

## Status

status-session =
    - Model: { $model }
    - This conversation: { $messages } messages, { $waiting } being answered or waiting
status-connecting = - { $platform }: connecting
status-connected = - { $platform }: connected
status-down = - { $platform }: not connected, still trying: { $cause }
status-stopped = - { $platform }: stopped: { $cause }
status-warning = - { $platform }: warning: { $cause }
status-outbox = - Outgoing messages: { $waiting } waiting, { $parked } undeliverable
status-parked = - Could not deliver to `{ $location }`: { $cause }
status-more-in-private = Ask in a direct chat for the details.

## Messages that get no answer

queue-full = { $limit } messages are already waiting, so this one was not taken. Send it again when I have answered, or use { $slash }stop.
unreadable-attachment = I can only read text here, so I cannot see what you attached.
unreadable-encrypted = I cannot decrypt messages in this chat. Try sending yours again; if that fails, tell whoever runs this bot.
set-aside = I was interrupted three times while answering “{ $text }”, so I have set it aside. Send it again if you still need it.
possible-repeat = (Sent again; you may have this already.)

## Answers that went wrong

cut-off = (The answer reached the model's length limit here.)
no-tools = This model cannot use tools, so I will go on without them.
failed-empty = The model gave no answer. Please try again.
failed-endless = I stopped because the task took too many steps without coming to an end.
failed-bad-key = The model's provider refused the key. Whoever runs this bot needs to check it.
failed-no-credit = The account with the model's provider is out of credit.
failed-busy = The model is overloaded. Please try again in a moment.
failed-unreachable = I could not get an answer from the model. Please try again in a moment.
failed-too-long = This is more than the model can take in. Shorten the message, or start afresh with { $slash }new.
failed-filtered = The model's content filter refused this message.
failed-unknown-model = The provider does not know the configured model. Whoever runs this bot needs to check its name.
failed-other = The model could not answer this. The log has the cause.

## Jobs

job-failed = The scheduled job “{ $name }” failed: { $cause }
