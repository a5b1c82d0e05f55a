## Commands. `$slash` is what starts a command on the platform.

command-new = Start a new conversation
command-stop = Stop the answer in progress
command-retry = Answer the last message again
command-compress = Replace the earlier messages by a summary, to save tokens
command-undo = Take back the last exchange, or the last few
command-title = Name this conversation
command-sessions = List your conversations here
command-resume = Go back to one of your conversations
command-branch = Go on in a copy of this conversation
command-busy = Choose what a message does while I am answering
command-status = Show how the bot is doing
command-usage = Show the tokens used, and their cost
command-trace = Show what became of your last message
command-model = Show or change the model
command-reasoning = Show or set how hard the model thinks
command-personality = Choose a manner of speaking
command-tools = Show the tools that I have here
command-whoami = Show your id and your role
command-version = Show the version of the program
command-memory = Show or erase what I remember
command-skills = List the skills, or decide on what was learnt
command-reload-mcp = Start the MCP servers anew, with their present settings
command-cron = List, pause, skip or remove scheduled jobs
command-timezone = Show or set your time zone
command-sethome = Send scheduled results to this chat
command-approve = Allow what is waiting for approval
command-deny = Refuse what is waiting for approval
command-yolo = Stop asking before risky commands, or start again
command-restart = Restart the gateway
command-members = List who may use the bot, and who asks to
command-allow = Let somebody in
command-refuse = Refuse somebody who asks to be let in
command-remove = Shut somebody out
command-queue = Answer this after what is running
command-steer = Add this to what is running
command-background = Work on this beside the conversation
command-open = Let everybody in this group use the bot, or end that
needs-text = Put your message after the command, as in `{ $slash }queue and then sum it up`.
background-started = I will work on that in the background, and answer here.
background-full = { $limit } tasks are running in the background already, so this one was not taken.
opened = Everybody in this group can now use me here, as a member. Send { $slash }open again to end that.
closed = Only people who are let in can use me here again.
open-not-here = Send { $slash }open in the group that is to be opened.
command-help = List the commands
help-intro = Write to me and I will answer. Commands:
unknown-command = There is no command { $command }. { $slash }help lists the commands.
owners-only = Only an owner can use { $command }. An owner can make you one with `{ $slash }allow { $person } owner`, or with `hermes pairing promote { $person }`.
command-failed = That command failed: { $cause }
command-interrupted = I was interrupted during { $command }. Check whether it has taken effect before you send it again.
new-session = Started a new conversation.
session-reset = This starts a new conversation, as the last one has expired. { $slash }resume goes back to it.
compacting = Summing up the earlier messages…
compacted = The conversation now takes about { $after } tokens, down from { $before }. All of it can still be searched.
not-compacted = The conversation stays as it is: it is short already, or no summary could be made.
stopped = Stopped.
stopped-commands = Stopped your background commands.
stopped-and-kept = Stopped. I have kept what you wrote meanwhile, and will go by it when you write again.
stopped-and-dropped = Stopped, and dropped { $waiting ->
    [one] the message that was
   *[other] the { $waiting } messages that were
  } waiting.
waits-for-turn = I will get to this when I have finished. Say “stop” or { $slash }stop to end what is running, or add to it with { $slash }steer.
waits-for-step = I will take this in after the step that is running.
waits-for-another = I am still answering somebody else here, and will get to this next.
nothing-to-stop = Nothing is running.
whoami =
    - You: `{ $person }`
    - Role: { $role ->
        [owner] owner
       *[member] member
      }
    - This chat: `{ $location }`
reloaded-skills = This conversation now knows the skills as they are.
restarting = Restarting. Running answers get a moment to finish, and no message is lost.
restart-refused = I did not restart, because I could not have started again: { $cause }
restart-not-here = Only the gateway restarts. Send this in a chat that it serves, or run `hermes gateway restart`.
home-set = This chat is now the home chat: scheduled results will come here.
home-hint = Scheduled results that name no chat have nowhere to go yet. Send { $slash }sethome in the chat that should get them.
home-not-here = The terminal cannot be a home chat. Send /sethome in a chat.

## The dashboard

command-dashboard = Get a link to the dashboard
dashboard-link = Open this link to sign in to the dashboard. It works once, within { $minutes } minutes. Whoever uses it has your rights, so keep it to yourself.
dashboard-link-is-local = It opens only on the machine that the bot runs on. For a phone, put an HTTPS proxy or a tunnel in front, and give its address to `hermes dashboard --url`.
dashboard-in-private = That link would sign in anybody who reads it. Send { $slash }dashboard in a direct chat with me.
dashboard-off = The dashboard is switched off. Run `hermes dashboard` once on the machine that the bot runs on.
dashboard-wrong-port = HERMES_DASHBOARD_PORT is `{ $port }`, but must be a port from 1 to 65535
dashboard-wrong-url = HERMES_DASHBOARD_PUBLIC_URL is `{ $url }`, but must be an address without a path, such as https://bot.example.com
sign-in-unknown = no sign-in has the id { $id }; `hermes dashboard list` shows them
