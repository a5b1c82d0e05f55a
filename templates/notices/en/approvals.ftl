## Approvals

approval-needed = May I run this?
approval-how = Reply { $slash }approve or { $slash }deny. `{ $slash }approve session` and `{ $slash }approve always` allow this kind of thing for longer. No answer in { $minutes } min means no.
approval-how-once = Reply { $slash }approve or { $slash }deny. No answer in { $minutes } min means no.
approval-how-by-reaction = You can also react to this message: 👍 approves it once, and 👎 denies it.
approval-for-member = This is for { $name } (`{ $person }`), who is a member.
approval-for-program = This is for a request from `{ $person }`, which came from a program and not from a chat.
approval-forwarded = This needs an owner's approval, which I have asked for.
weak-identity = A sender can be forged on this platform, so I take no approvals here. To accept that risk, set `{ $variable }=true` in .env.
weak-identity-command = { $command } does not work here, because a sender can be forged on this platform. Send it on another one, or accept that risk by setting `{ $variable }=true` in .env.
approval-unasked = This needs an owner's approval, and I know no other chat in which to ask for it, so it is not run.
approval-for-weak-identity = This is for `{ $person }`, on a platform where a sender can be forged.
approval-still-waits = The request above still waits. From now on, only its buttons, { $slash }approve or { $slash }deny answer it.
approve-usage = Send { $slash }approve by itself, or with `session` or `always` after it.
approved-once = Approved, this once.
approved-session = Approved, for the rest of this conversation.
approved-always = Approved from now on. To take that back, edit `command_allowlist` in config.yaml.
denied = Denied.
nothing-waits = Nothing is waiting for that answer here.
answered-too-early = Your answer came before the whole question had arrived, so it does not count. Please answer again.
several-wait = Several are waiting. Say which, as in `{ $slash }approve #{ $id }`:
tools-list = { $count ->
    [0] I have no tools here.
   *[other] My tools here: { $names }
}
mcp-reloading = { $count ->
    [0] No MCP server is switched on. `hermes mcp add` adds one.
    [one] Starting the MCP server.
   *[other] Starting { $count } MCP servers.
}
mcp-ready = { $name }: { $count ->
    [one] 1 tool
   *[other] { $count } tools
}
mcp-failed = { $name } cannot be used: { $cause }
yolo-on = I will not ask before risky commands in this conversation. Send { $slash }yolo again to end that.
yolo-off = I will ask before risky commands again.
call-interrupted = I was restarted while { $tool } was running, so I do not know whether it finished. I will not run it again unasked.
button-once = Once
button-session = Session
button-always = Always
button-deny = Deny
buttons-chosen = Chosen: { $choice }
buttons-expired = No answer came in time.
buttons-withdrawn = This no longer waits for an answer.
risk-leaves-sandbox = It runs outside the sandbox, where it can read my keys.
risk-no-sandbox = It can read my keys, as no sandbox works on this host. `hermes doctor` says why.
risk-uses-credentials = It can use your SSH keys and other logins, and services such as Docker.
risk-reaches-host = It runs a command or writes a file, which can send data out or leave instructions behind.
risk-reaches-other-chat = It sends to another chat.
risk-reaches-network = It contacts a server, and can carry data there.
risk-changes-skill = It changes a skill, which later conversations follow.
risk-repeat = It was interrupted before, and may have run already.
risk-changes-disks = It changes disks or partitions.
risk-runs-hidden-code = It runs downloaded or hidden code.
risk-deletes-folders = It deletes whole folders.
risk-deletes-files = It deletes files.
risk-deletes-data = It may delete database records, containers or cloud resources.
risk-runs-as-another-user = It runs as root or another user.
risk-changes-keys-or-startup = It changes keys, start-up files or scheduled tasks.
risk-changes-system = It changes system settings or takes the machine down.
risk-stops-processes = It stops or restarts processes or services.
risk-sends-data = It sends data out.
risk-discards-git-work = It discards git changes or history.
risk-installs-software = It installs or removes software.
risk-opens-permissions = It lets every user change files.
risk-starts-programs-from-code = It starts other programs from inline code.
risk-writes-outside = It may write outside the working folder.
risk-runs-script = It is a Python script, which can do all that a command can.
risk-marked-tool = It uses a tool that the settings say to ask about.
risk-tool-may-write = It uses a tool that may change or delete something.
risk-unreadable = It could not be checked.
