## Jobs

job-failed = The scheduled job “{ $name }” failed: { $cause }{ $again ->
    [0] { "" }
   *[other] { " " }I will keep to its schedule, and say so when it works again.
  }
job-recovered = The scheduled job “{ $name }” works again.
job-undelivered = The result of the scheduled job “{ $name }” could not be delivered to `{ $location }`: { $cause }
job-late = (Late: this was due at { $due }.)
job-line = - `{ $id }` { $name }: { $schedule }. { $next }
job-line-for-owner = { $line } (by { $creator }, to { $chats }{ $script })
job-line-script = , script { $script }
job-creator-terminal = the command line
job-no-chat = no chat
job-next = Next: { $time }
job-next-after-pause = It is paused until { $until }. Next: { $time }
job-no-next = { $state ->
    [paused] It is paused.
   *[completed] It will not run again.
  }
job-changed = { $done ->
    [paused] Paused “{ $name }”.
    [paused-until] “{ $name }”: { $next }
    [ended] “{ $name }” is past its last day, so it will not run again.
    [resumed] Resumed “{ $name }”. { $next }
    [skipped] Skipped the next run of “{ $name }”. { $next }
    [removed] Removed “{ $name }”.
   *[started] Started “{ $name }”.
  }
jobs-none = There are no scheduled jobs here. To make one, tell me what you want and when.
jobs-of-others = - Jobs of other people that report here: { $count }. Only a job's creator or an owner can see or change it.
jobs-more = - and { $count } more, which `hermes cron list` shows
jobs-usage = Send `{ $slash }cron` with `pause`, `resume`, `skip`, `run` or `remove`, and a job's name or id. A pause can have an end: `{ $slash }cron pause news until Monday`.
timezone = Your time zone is { $zone }, where it is { $time } now. New jobs use it; those that exist keep theirs until you ask me to move them. To change it: `{ $slash }timezone Asia/Shanghai`
timezone-unknown = I know no time zone “{ $name }”. Use a name such as `Asia/Shanghai`, a city such as `Berlin`, or `default`.
holidays-unknown = This version does not have China's holidays for { $year }. Jobs on working days will then leave out only weekends, 1 January, 1–2 May and 1–3 October, and will miss the make-up days. Upgrade hermes once the State Council has published that year, or list its days in `holidays.txt`.

## Errors, which are plain text

job-unknown = there is no job `{ $name }`; list the jobs to see their ids
job-name-shared = several jobs are named `{ $name }`; use one of the ids { $ids }
job-of-another = the job `{ $name }` is somebody else's; only its creator or an owner can see or change it
job-is-over = job { $id } is over already; give it a new schedule to run it again
job-is-paused = job { $id } is paused; resume it first
job-not-paused = job { $id } is not paused
job-no-run-after-pause = job { $id } has no run from { $until } on; give it a new schedule, or remove it
job-never-due = that schedule never comes round; check its days, and its first and last day
job-is-running = job { $id } is running already, or waits for the gateway
job-has-reader = job { $id } reads this job's results; remove it or change its `context_from` first
job-machine-for-owners = only an owner's job can have a script, a folder or approved commands
job-model-unusable = its own model cannot be used
job-input-gone = it reads the results of job { $id }, which is gone; change its `context_from`
job-input-of-another = only an owner's job can read the results of somebody else's job { $id }; change its `context_from`
job-input-private = job { $id } has a model of its own, so its results go to no other provider; give this job that model, or change its `context_from`
job-script-failed = its script: { $cause }
job-script-missing = there is no script { $name } in { $folder }; put it there
job-script-too-slow = it took more than { $limit }
job-script-interrupted = a restart interrupted it, and it is not run twice
job-script-no-terminal = the terminal toolset is off for it
job-script-too-long = it printed more than { $kib } KiB; make it print less

## The state of a run, and warnings about a job. These are plain text.

run-outcome = { $outcome }
run-undelivered = { $outcome }, not delivered
run-undelivered-yet = { $outcome }, not delivered yet
run-skipped-on-request = on request
run-overlapped = the run before it had not finished
run-missed = { $count } from then on
job-warning-no-target = there is no home chat, so the result goes to an owner's direct chat, or else waits in `hermes outbox`. Send /sethome in the chat that should get it, or name a target.
job-warning-utc = these times are in UTC, as no time zone was set.
job-warning-holidays = China's holidays for { $year } are not known, so only weekends, 1 January, 1-2 May and 1-3 October are left out then. An owner can upgrade hermes, or list the days in holidays.txt.
job-needs-schedule = a job needs a schedule, such as `every day at 9am`
job-needs-prompt = a job needs a prompt that says what to do
job-not-made = the model made no job of that. It said: { $reply }
