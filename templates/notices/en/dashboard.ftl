### The words of the dashboard. They are plain text, which the templates escape.

## The frame

dashboard-nav-overview = Overview
dashboard-nav-chat = Chat
dashboard-nav-messages = Messages
dashboard-nav-jobs = Jobs
dashboard-nav-people = People
dashboard-nav-memory = Memory
dashboard-nav-skills = Skills
dashboard-nav-usage = Usage
dashboard-nav-settings = Settings
dashboard-nav-more = More
dashboard-sections = Sections
dashboard-skip = Skip to the content
dashboard-agent = Agent
dashboard-read-only = read-only
dashboard-back = Back
dashboard-cancel = Cancel
dashboard-save = Save
dashboard-saved = Saved.
dashboard-edit = Edit
dashboard-delete = Delete
dashboard-deleted = Deleted.
dashboard-show = Show
dashboard-optional = optional
dashboard-pages = Pages
dashboard-page = Page { $page }
dashboard-previous = Previous
dashboard-next = Next
dashboard-no-match = Nothing matches that.
dashboard-operator = The operator
dashboard-source = { $source ->
    [cli] Terminal
    [cron] Job
    [dashboard] Dashboard
    [api_server] API
    [webhook] Webhook
    [mcp] MCP
    [batch] Batch
   *[other] { $source }
}
dashboard-direct-chat = { $platform }, direct chat
dashboard-group = { $platform }, group { $id }

## Failures

dashboard-failure = { $status ->
    [401] Sign in
    [404] Not found
    [421] Unknown address
    [503] Not running
   *[other] That did not work
}
dashboard-away = The gateway cannot be reached. Trying again; what you have typed is kept.
dashboard-unsent = No answer came from the gateway. Try again: nothing is done twice.
dashboard-conflict = This is what is saved now. Your own text is still above; save again to replace this with it.
dashboard-needs-script = The dashboard needs JavaScript to sign in, to stay live and to save.
dashboard-signed-out = Send /dashboard to the bot in a direct chat, or run `hermes dashboard`, and open the link that you get.
dashboard-not-found = It is not there. It may have been changed or deleted meanwhile.
dashboard-not-running = The agent is not running here at the moment. This page comes back by itself; `hermes status` shows the cause.
dashboard-wrong-host = The dashboard does not answer under this name. Give its address to `hermes dashboard --url`.
dashboard-wrong-origin = That came from another address than the dashboard's. Behind a proxy, give the proxy's address to `hermes dashboard --url`.
dashboard-too-large = That is too large. The files of one message may have 20 MB together, and a proxy may allow less.
dashboard-done-already = That had been done already.
dashboard-failed-before = That failed the first time. Try again to see why.
dashboard-outcome-unknown = That has begun already, and has not reported its end. Look whether it took effect before you try again.
dashboard-holds-hidden-secret = The text holds a secret that is hidden here, and saving would lose it. Take [redacted] out, or edit the text on the machine.

## Signing in

dashboard-switched-on = The dashboard is switched on, in { $path }.
dashboard-no-gateway = The gateway serves the dashboard, and is not running. Start it with `hermes gateway start` or `hermes gateway run`.
dashboard-not-listening = The gateway does not listen there yet; `hermes logs` shows why.
dashboard-sign-in = Sign in
dashboard-sign-in-title = Sign in to hermes
dashboard-sign-in-how = This browser stays signed in for 30 days. The link works once, so open it in the browser that you mean to use.
dashboard-signed-in-already = You are signed in already
dashboard-link-used = This link has been used or has expired. Send /dashboard to the bot, or run `hermes dashboard`, for a new one.
dashboard-security = Security
dashboard-sign-ins = Signed-in browsers
dashboard-no-sign-ins = Nobody is signed in to this agent.
dashboard-this-browser = this one
dashboard-unused-link = A link that has not been used
dashboard-from-to = { $since } to { $until }
dashboard-revoke = Revoke
dashboard-ask-revoke = Sign that browser out?
dashboard-revoked = Revoked.
dashboard-sign-out = Sign out
dashboard-ask-sign-out = Sign out? To come back, you need a new link.
dashboard-audit = Audit trail
dashboard-no-calls = No tool has been called, and nothing has been changed here.
dashboard-decided-by = decided by { $who }
dashboard-call-running = running
dashboard-call-done = done
dashboard-call-failed = failed
dashboard-call-refused = not run
dashboard-call-unknown = outcome unknown

## Overview

dashboard-concerns = What needs attention
dashboard-all-well = Nothing needs your attention.
dashboard-concern-agent = The agent { $agent } cannot run
dashboard-concern-settings = A change of the settings was refused, so the earlier ones hold
dashboard-concern-bot = { $platform } is not connected
dashboard-concern-bot-warns = { $platform } has a warning
dashboard-concern-no-bot = No platform is connected yet
dashboard-concern-undelivered = { $count ->
    [one] One message was not delivered
   *[other] { $count } messages were not delivered
}
dashboard-concern-problems = { $count ->
    [one] One message or run of the last day got no answer
   *[other] { $count } messages or runs of the last day got no answer
}
dashboard-concern-stuck = A message to { $to } has not arrived yet, and is being tried again
dashboard-concern-approvals = { $count ->
    [one] One call waits for approval
   *[other] { $count } calls wait for approval
}
dashboard-concern-requests = { $count ->
    [one] One person asks to be let in
   *[other] { $count } people ask to be let in
}
dashboard-concern-model = The model { $model } has failed, and has not answered since
dashboard-concern-budget = Today's budget is nearly spent
dashboard-concern-budget-spent = Today's budget is spent
dashboard-concern-backup = The last backup failed
dashboard-concern-notes = { $count ->
    [one] A file of notes cannot be read
   *[other] { $count } files of notes cannot be read
}
dashboard-concern-broken-skills = { $count ->
    [one] One skill cannot be used
   *[other] { $count } skills cannot be used
}
dashboard-concern-pending-skills = { $count ->
    [one] One new skill waits for your decision
   *[other] { $count } new skills wait for your decision
}
dashboard-bots = Bots
dashboard-bot-state = { $state ->
    [connected] connected
    [connecting] connecting
    [down] reconnecting
   *[stopped] stopped
}
dashboard-next-job = Next job
dashboard-nodes = Nodes
dashboard-node-state = { $state }
dashboard-since = since { $time }
dashboard-queues = Queues
dashboard-queue-queued = waiting for a turn
dashboard-queue-running = being answered
dashboard-queue-waiting = waiting to be sent
dashboard-queue-failed = not delivered

## Chat

dashboard-new-chat = New chat
dashboard-sessions = Past chats
dashboard-sessions-shown = These are the owners' chats, from every platform. Those of members and groups are not shown.
dashboard-search-sessions = Search what was said
dashboard-no-sessions = There are no chats yet.
dashboard-untitled = Untitled
dashboard-message-count = { $count ->
    [one] one message
   *[other] { $count } messages
}
dashboard-chat-intro = Ask anything. The agent has the owners' memory, and answers with { $model }.
dashboard-write = Write a message
dashboard-attach = Attach files
dashboard-send = Send
dashboard-stop = Stop
dashboard-working = The agent is at work
dashboard-earlier = Earlier messages
dashboard-latest = Latest messages
dashboard-cut-off = The model reached its limit, so the answer is cut off.
dashboard-session-elsewhere = This chat ({ $source }) can be read here, but not continued.
dashboard-too-many-messages = Too many of your messages wait. Stop some, or wait for an answer.
dashboard-ask-delete-session = Delete this chat with its files? That cannot be undone.
dashboard-approval = Approval needed
dashboard-approve-once = Allow once
dashboard-approve-session = Allow in this chat
dashboard-approve-always = Always allow
dashboard-ask-always = Allow calls of this kind from now on, without asking?
dashboard-deny = Deny
dashboard-approved = Allowed.
dashboard-denied = Denied.
dashboard-approval-over = That call waits no longer. It was answered elsewhere, or its time ran out.

## Messages

dashboard-search-messages = Person, chat or words
dashboard-view-people = People
dashboard-view-runs = Jobs
dashboard-view-problems = Problems
dashboard-no-people = No message has come in lately.
dashboard-no-runs = No job has run lately.
dashboard-no-problems = Nothing has gone wrong lately.
dashboard-messages-kept = This covers the last 30 days, up to 20,000 messages and runs.
dashboard-time = Time
dashboard-place = Chat
dashboard-sender = Sender
dashboard-steps = What happened
dashboard-open-session = Open the chat
dashboard-open-job = Open the job
dashboard-undelivered = Not delivered
dashboard-no-undelivered = No message has failed.
dashboard-not-delivered-to = Not delivered to { $to }
dashboard-retry = Send again
dashboard-retry-all = Send all again
dashboard-ask-retry-all = Send all { $count } messages again?
dashboard-retried = Queued to be sent again.
dashboard-drop = Drop
dashboard-drop-all = Drop all
dashboard-ask-drop = Drop this message? It will never be sent.
dashboard-ask-drop-all = Drop all { $count } messages? They will never be sent.
dashboard-dropped = Dropped.

## People

dashboard-search-people = Search by name or id
dashboard-nobody = Nobody has written to the bot yet. Whoever does shows up here, for you to let in.
dashboard-no-name = No name
dashboard-you = you
dashboard-code = code { $code }
dashboard-open-to-all = Everybody may use the bot on { $platforms }.
dashboard-standing-waiting = asks to be let in
dashboard-standing-owner = owner
dashboard-standing-member = member
dashboard-standing-unlisted = not listed
dashboard-standing-refused = refused
dashboard-standing-removed = removed
dashboard-allow = Let in
dashboard-refuse = Refuse
dashboard-promote = Make owner
dashboard-demote = Make member
dashboard-remove = Remove
dashboard-no-request = That request waits no longer.
dashboard-ask-promote = Make { $who } an owner? Owners can run commands on this machine. Anybody can choose any name, so go by the id.
dashboard-ask-demote = Make { $who } a member? They are signed out of the dashboard.
dashboard-ask-remove = Remove { $who }? They cannot use the bot until you let them in again.
dashboard-budget = How much is used
dashboard-budgets = Budgets
dashboard-budgets-how = Each limit holds for one day, and whichever is reached first counts. You can write 200k or 2.50.
dashboard-budget-overall = Everybody together
dashboard-budget-member = Each member
dashboard-budget-job = Each job
dashboard-unit-tokens = Tokens
dashboard-unit-dollars = Dollars
dashboard-unit-yuan = Yuan
dashboard-no-limit = no limit

## Jobs

dashboard-new-job = New job
dashboard-edit-job = Edit the job
dashboard-search-jobs = Search by name or task
dashboard-no-jobs = There are no jobs yet. A job can send you the news each morning, or remind a group every Friday.
dashboard-job-sentence = Say it in one sentence
dashboard-job-sentence-example = Every weekday at 8:30, send me the weather in Shanghai
dashboard-job-fill-in = Fill in the form
dashboard-job-when = When
dashboard-job-when-example = every weekday at 8:30
dashboard-job-prompt = What to do
dashboard-job-no-agent = Send this text as it is, without asking a model
dashboard-job-previous = Show the model its last result, so that it reports only what is new
dashboard-job-needs-chat = That job has a model, tools or skills of its own, which this form cannot hold. Ask for it under Chat.
dashboard-no-cronjob = The toolset cronjob is switched off for your platform, so you cannot make or edit jobs.
dashboard-job-deliver = Send to
dashboard-job-all = The home chats
dashboard-job-local = Nowhere; only keep the result
dashboard-job-name = Name
dashboard-job-zone = Time zone
dashboard-job-runs-left = Runs left
dashboard-wrong-repeat = The number of runs must be a whole number, or empty.
dashboard-job-schedule = Schedule
dashboard-job-next-runs = Next runs
dashboard-job-next = Next: { $time }
dashboard-job-script = Script
dashboard-weekday = { $day ->
    [1] Mon
    [2] Tue
    [3] Wed
    [4] Thu
    [5] Fri
    [6] Sat
   *[7] Sun
}
dashboard-job-paused = paused
dashboard-job-over = over
dashboard-made-by = Made by: { $who }
dashboard-run-now = Run now
dashboard-pause = Pause
dashboard-resume = Resume
dashboard-skip-next = Skip next
dashboard-ask-skip = Leave out the run at { $time }?
dashboard-ask-delete-job = Delete “{ $name }” with its runs and results?
dashboard-job-started = Started.
dashboard-job-was-paused = Paused.
dashboard-job-resumed = Resumed.
dashboard-job-skipped = The next run is left out.
dashboard-last-result = Last result
dashboard-runs = Runs
dashboard-no-runs-yet = It has not run yet.
dashboard-delivery = { $state ->
    [delivered] delivered
    [waiting] not delivered yet
   *[failed] not delivered
}

## Memory

dashboard-owners = The owners
dashboard-whose-memory = Whose memory
dashboard-other-memories = Members and groups have { $count } more, which only an owner sees.
dashboard-memory-memory = Notes
dashboard-memory-user = About the user
dashboard-memory-fact = Fact
dashboard-memory-retired = Removed by a job or a review
dashboard-fullness = { $used } of { $limit } characters
dashboard-notes-off = Notes are switched off.
dashboard-search-memory = Search the memory
dashboard-no-memory = Nothing is remembered yet. Tell the agent what to remember, or add a note below.
dashboard-new-note = Add a note
dashboard-note-file = Where it is kept
dashboard-remember = Remember
dashboard-correct = Correct
dashboard-erase = Erase
dashboard-ask-erase = Erase “{ $text }”? That cannot be undone.
dashboard-erased = Erased.

## Skills

dashboard-search-skills = Search the skills
dashboard-no-skills = There are no skills yet. The agent proposes one when it has learnt how to do something.
dashboard-skill-broken = A skill cannot be used: { $cause }
dashboard-skill-state = { $state ->
    [pending] waits for you
    [learnt] owners only
    [patched] changed for owners
    [external] external
   *[installed] for everybody
}
dashboard-skill-uses = { $count ->
    [0] not used
   *[other] { $well } of { $count } uses went well
}
dashboard-skill-removed = This skill has been removed. Roll back to one of its versions to have it again.
dashboard-keep = Keep
dashboard-share = Share
dashboard-discard = Discard
dashboard-uninstall = Uninstall
dashboard-ask-share = Give { $name } to everybody who is let in? They can read all of it.
dashboard-ask-discard = Remove { $name }? Its versions stay, so you can roll back.
dashboard-versions = Versions
dashboard-version = Version { $number }
dashboard-reason = { $reason }
dashboard-changes = What this version changed
dashboard-same-text = Its text is that of the version before.
dashboard-roll-back = Roll back to this
dashboard-ask-roll-back = Make the skill as it was in version { $number }? The present text stays as a version.

## Usage

dashboard-period = Period
dashboard-period-today = Today
dashboard-period-7 = 7 days
dashboard-period-30 = 30 days
dashboard-period-month = This month
dashboard-period-last-month = Last month
dashboard-today = Today
dashboard-cost = Cost
dashboard-tokens = Tokens
dashboard-calls = Model calls
dashboard-cached = From the cache
dashboard-call-count = { $count ->
    [one] one call
   *[other] { $count } calls
}
dashboard-show-tokens = Chart tokens
dashboard-show-cost = Chart cost
dashboard-chart = Usage by day, up to { $top }
dashboard-each-day = Each day in figures
dashboard-unpriced = The cost leaves out the calls whose model has no price: { $count }.
dashboard-by-model = By model
dashboard-by-person = By person
dashboard-by-job = By job
dashboard-by-chat = By chat
dashboard-others = { $count } more
dashboard-no-usage = Nothing was used in this period.

## Settings

dashboard-persona = Persona
dashboard-persona-how = Every conversation begins with this text. Members' chats get it too, so put nothing private in it.
dashboard-model = Model
dashboard-provider = Provider
dashboard-address = Address
dashboard-server-name = A name for this server
dashboard-service = Service
dashboard-mainland = Mainland China
dashboard-international = International
dashboard-key = API key
dashboard-get-key = Get a key
dashboard-secret-kept = Saved. Leave empty to keep it
dashboard-model-name = Model name
dashboard-list-models = List the models
dashboard-models-found = Choose one of { $count }
dashboard-no-models = The provider lists no models, so type the name.
dashboard-check-and-save = Check and save
dashboard-model-saved = The model answered, and is now the main one.
dashboard-platforms = Platforms
dashboard-not-set-up = not set up
dashboard-make-bot = How to make the bot
dashboard-make-bot-by-hand = Or make the bot by hand, and paste its keys
dashboard-scan = Scan a QR code
dashboard-scan-yourself = Scan it yourself, and show it to nobody: whoever scans it may become an owner.
dashboard-show-code = Show the code
dashboard-qr-code = QR code
dashboard-code-content = The code as text
dashboard-open-code = Open it on this device, without scanning
dashboard-scanner-owns = { $id } has scanned the code, and is an owner. Send /sethome in the chat that should get scheduled results.
dashboard-last-steps-by-hand = Once it is connected, if you made it by hand
dashboard-login-waiting = Waiting for { $platform }…
dashboard-login-go-on = Go on
dashboard-login-try-again = Try again
dashboard-login-check-again = Check again
dashboard-login-give-up = Give up
dashboard-login-close = Close
dashboard-login-over = This login waits for no answer any more.
dashboard-login-not-owner = Whoever began this login is no longer an owner, so nothing was saved.
dashboard-then-list = Strangers get no answer there. If you are no owner there yet, add your id to { $allowlist } in .env, and choose “Make owner” under People. { $hint }
dashboard-variant = Kind of account
dashboard-ask-disconnect = Trying these can disconnect the running bot for some minutes. Go on?
dashboard-known-as = The credentials work. The bot is { $bot }.
dashboard-last-steps = Once it is connected
dashboard-then-promote = If you are no owner there yet, your request shows under People. Choose “Make owner”.
