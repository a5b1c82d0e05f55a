## Findings of `hermes doctor`, which are plain text

doctor-check = { $check }
doctor-summary = Failures: { $failures }. Warnings: { $warnings }.
doctor-timeout = no answer within { $seconds }s
doctor-mend-first = mend the settings and the database first
doctor-run = run `{ $command }`
doctor-no-skill = { $chat } is bound to the skill `{ $name }`, which is not there
doctor-list-skills = `hermes skills list` shows the names that config.yaml can use

## This machine

doctor-correct-settings = correct that in .env or config.yaml; docs/settings.md lists the settings
doctor-run-as-owner = run this as the user who owns the home
doctor-check-terminal = check the settings under `terminal` in config.yaml
doctor-settings-read = the settings in { $path } can be read
doctor-setting-in = `{ $name }` in { $file }
doctor-did-you-mean = {" "}(did you mean `{ $name }`?)
doctor-unread-file = { $file } (a file that is never read)
doctor-protects-nothing = { $setting } has no effect here, so it protects nothing
doctor-no-effect = { $setting } has no effect here
doctor-no-effects = these have no effect here: { $names }{ $more ->
    [0] {""}
   *[other] {" "}and { $more } more
  }
doctor-chmod = run `hermes doctor --fix`, or chmod { $private } { $path }
doctor-cannot-chmod = cannot make { $path } private
doctor-made-private = fixed: { $path } had mode { $mode }, and now has { $private }
doctor-open-to-others = { $path } is open to other users of this machine (mode { $mode })
doctor-not-private = { $path } is not private (mode { $mode })
doctor-see-security = docs/security.md has what does
doctor-correct-or-remove = correct or remove it
doctor-can-stay = they can stay, and `hermes config check` lists them all
doctor-private = the home and its secrets are private
doctor-in-sandbox = commands run in the sandbox
doctor-on-back-end = commands run on the configured back end
doctor-set-zone = run `hermes setup timezone`
doctor-no-zone = no time zone is set, so schedules and the model's clock are in UTC
doctor-zone = the time zone is { $zone }
doctor-zone-of-host = the time zone is that of this host
doctor-jobs-in-utc = jobs in UTC, as no zone was set when they were made: { $count }

## The database

doctor-restore = stop the gateway, move hermes.db and its -wal and -shm files aside, and restore a backup with `hermes import`
doctor-database-sound = hermes.db passes SQLite's integrity check, and can be written
doctor-keeps-sending = fix that; a running gateway keeps trying for a day
doctor-see-outbox = see `hermes outbox`, then `hermes outbox retry` or `hermes outbox drop`
doctor-raise-rate = raise `members.messages_per_minute`
doctor-database-damaged = hermes.db is damaged: { $damage }
doctor-no-owner = the bot has no owner on { $platform }
doctor-nobody-rejected = nobody was rejected in the last { $days } days
doctor-outbox = messages that wait to be sent: { $waiting }; failed: { $failed }
doctor-stuck = a message to { $to } is stuck: { $cause }
doctor-unsent = a message to { $to } has failed: { $cause }
doctor-rejected = { $who } was rejected at { $time }
doctor-too-fast = { $rejection }, for writing too fast
doctor-let-in-owner = to let them in as an owner, set { $line }
doctor-let-in-member = to let them in as a member, set { $line }

## What lies beyond this machine

doctor-check-proxy = check the network, and the proxy's address
doctor-check-model = check the network and the proxy, or choose another with `hermes setup model`
doctor-check-fallback = check the network, and the fallback in config.yaml
doctor-restart = run `hermes gateway restart`
doctor-check-network = check the network; where the platform is blocked, set a proxy
doctor-not-running = it is not running
doctor-start = run `hermes gateway`, or `hermes gateway install` for a service
doctor-starting = it is starting
doctor-running = it is running
doctor-no-proxy = none is set
doctor-no-model = none is set up; run `hermes setup model`
doctor-no-platform = none is set up
doctor-add-platform = run `hermes gateway setup`
doctor-compare-permissions = compare them with the platform's page in docs/platforms
doctor-credentials-untried = the credentials were not tried, as that would disconnect the gateway
doctor-not-served = the running gateway does not serve it
doctor-see-logs = see `hermes logs`
doctor-connected = the gateway is connected
doctor-connecting = the gateway is still connecting
doctor-ask-again = ask again in a minute
doctor-keeps-connecting = it keeps trying; see `hermes logs`
doctor-other-version = it runs another version, { $version }
doctor-proxy-works = { $address } ({ $variable }) takes connections
doctor-proxy-unreachable = cannot reach { $address }: { $cause }
doctor-start-proxy = start it, or correct { $variable }
doctor-permissions-unchecked = the bot's permissions could not be checked: { $cause }
doctor-answers = { $name } answers
doctor-credentials-work = the credentials work, for the bot { $bot }
doctor-platform-unreachable = { $cause }
doctor-gateway-warns = { $warning }
doctor-not-connected = the gateway is not connected: { $cause }
doctor-gave-up = the gateway has stopped trying to connect: { $cause }
doctor-restart-afterwards = once that is fixed, { doctor-restart }
doctor-correct-speech = correct `stt` or `tts` in config.yaml
doctor-check-search = check the network and WEB_PROXY
doctor-search-failed = { $cause }; get a free key at https://app.tavily.com, and put it in { $path } as TAVILY_API_KEY
doctor-speech-ready = `{ $name }` is set up
doctor-see-console = look it up in the provider's console
doctor-add-credit = add credit, or the model will not answer
doctor-other-currency = the account at { $provider } is in { $currency }, but its costs are counted in another currency
doctor-set-currency = set HERMES_CURRENCY={ $currency } in .env

## PostgreSQL and the nodes

doctor-check-database = check that the server runs, and HERMES_DATABASE_URL
doctor-postgres-works = the database at { $name } answers, and can be written
doctor-postgres-version = PostgreSQL { $version }, { $milliseconds } ms away
doctor-not-encrypted = the connection to { $name } is not encrypted
doctor-not-verified = the connection to { $name } is encrypted, but the server does not have to prove who it is
doctor-use-tls = add ?sslmode=verify-full to HERMES_DATABASE_URL, with sslrootcert=<file> for an authority of your own
doctor-no-fsync = the server runs without fsync, so a power cut can lose or damage what it has stored
doctor-set-fsync = set `fsync = on` in postgresql.conf
doctor-clock-agrees = this machine's clock agrees with the database's
doctor-clock-ahead = this machine's clock is { $seconds } s ahead of the database's
doctor-clock-behind = this machine's clock is { $seconds } s behind the database's
doctor-set-clock = run NTP on both machines, as jobs and timeouts go by each node's own clock
doctor-check-mount = mount the home writable, on a file system that passes locks on, such as NFS 4
doctor-home-works = { $path } can be written, and locks work there
doctor-home-unwritable = cannot write in { $path }: { $cause }
doctor-locks-fail = a lock in { $path } excludes nobody
doctor-home-shared = every node has this home
doctor-home-elsewhere = the node { $name } has its home at { $path }
doctor-home-not-shared = the lock of the node { $name } does not show in { $path }, so it has another folder there, or locks are not passed on
doctor-share-home = give all nodes one shared folder at one path, on a file system that passes locks on, such as NFS 4
doctor-no-nodes = no node is running
doctor-nodes = running: { $names }
doctor-node-silent = the node { $name } has stopped renewing its leases
doctor-see-node-log = see `hermes logs --node { $name }`; its bots move to the other nodes
doctor-node-versions = the nodes run different versions: { $versions }
doctor-finish-upgrade = finish the upgrade; docs/nodes.md has the steps

## Several agents

doctor-agents-can-run = further agents that can run: { $count }
doctor-agent-cannot-run = the agent { $name } cannot run: { $cause }
doctor-agent-bot-down = the bot of the agent { $name } on { $platform } is not connected: { $cause }
doctor-routes-work = every route leads to an agent that is served
doctor-route-missing = a route on { $platform } names the profile { $name }, which does not exist
doctor-create-profile = correct `gateway.profile_routes`, or run `hermes profile create { $name }`
doctor-route-unserved = a route on { $platform } names the profile { $name }, which the gateway does not serve
doctor-serve-profile = add it to `gateway.multiplex_profile_allowlist`
doctor-route-without-bot = routes name { $platform }, where the default profile has no bot
doctor-routed-bots = it answers through the default profile's bots on { $platforms }
doctor-start-default = run `hermes -p default gateway install`, since that gateway serves this profile
doctor-this-agent-cannot-run = it runs, but this agent cannot: { $cause }
doctor-only-programs = none; requests come in by the API server or by webhooks
doctor-only-others = none is set up, and the gateway serves only other profiles
