## Questions of `hermes setup`, which are plain text

setup-start-over = Start over
setup-check-again = Check again
setup-set-variable = Set a variable, such as a proxy, and check again
setup-what-now = What now?
setup-variable = Variable:
setup-value = Value:
setup-name-alone = ✗ Type the name alone, without `=`. The value is asked for next.
setup-saved = Saved in { $path }.
setup-needed = This is needed.
setup-intro = Each answer is tried before it is saved. Esc or Ctrl-C leaves, and what is saved stays.
setup-left = setup was left early; run it again to go on
setup-no-model = none
setup-finish = No, finish
setup-menu-model = The model ({ $model })
setup-more = Add or change anything?
setup-running = A gateway is running, and uses all this within seconds. `hermes { $flag }status` shows how it does.
setup-served = All set. The default profile's gateway serves this profile, and is not running. To start it:
      hermes -p default gateway install
setup-pausing = The gateway pauses this agent until you have written to it. Its other agents go on.
setup-needs-model = The bot still needs a model: `hermes setup model`.
setup-needs-platform = `hermes` chats in this terminal, and `hermes gateway setup` adds a chat platform.
setup-done = All set. Start the bot in one of two ways:
      hermes gateway install   as a service, which runs without this terminal
      hermes gateway           in this terminal
    If it does not answer, `hermes doctor` finds out why.
setup-which-platform = Which platform?
setup-platform-ready = { $platform } (set up)
setup-provider = { $title }
setup-keep = Keep the present credentials?
setup-switch-on = It is switched off. Switch it on?
setup-disconnects = Trying these can disconnect the running gateway for some minutes. Go on?
setup-checking = Checking { $platform }…
setup-variant = Which do you have?
setup-how-to-connect = How do you want to connect the bot?
setup-scan = Scan a QR code
setup-paste = Paste the keys
setup-try-again = Try again
setup-set-variable-and-try = Set a variable, such as a proxy, and go on
setup-scan-yourself = Scan it yourself, and show it to nobody: whoever scans it may become an owner.
setup-code-content = The code holds this text:
setup-code-is-large = The code needs { $columns } columns and { $rows } rows. If it is cut, make the text smaller.
setup-waiting-for-scan = Waiting for the scan… Ctrl-C leaves, and what is saved stays.
setup-code-too-long = the platform's text is too long for a QR code
setup-login-timeout = the login was not finished in half an hour; try again
setup-login-wrong-owner = the platform gave no usable id for whoever scanned the code; try again
setup-send-sethome = Send /sethome in the chat that should get scheduled results.
setup-no-people = No person writes to the bot through { $platform }, so it needs no owner there.
setup-wrong-prefix = That is something else: this starts with { $prefix }
setup-enter-keeps = { $name } (Enter keeps it):
setup-known-as = ✓ { $platform } knows the bot as { $bot }.
setup-write = I will write to the bot now
setup-type-id = I will type my user id
setup-later = Leave this as it is
setup-cannot-wait = A gateway is running, so setup cannot wait for your message. `hermes gateway stop` would let it.
setup-has-owner = The bot has an owner. Add one, or choose another home chat?
setup-who-owns = Who owns the bot?
setup-one-id = Type one id. Esc leaves.
setup-waiting = Waiting for your message… Ctrl-C leaves, and what is saved stays.
setup-will-answer = The gateway will answer that message when it starts.
setup-user-id = Your user id:
setup-is-you = Is that you?
setup-owner-power = An owner can run commands on this machine. Type y only for yourself
setup-make-home = Make that chat the home chat?
setup-connecting = Connecting to { $platform }…
setup-home-moves = Scheduled results would go there, and no longer to { $old }
setup-home-help = Scheduled results go there, unless a job names another place
setup-home-set = ✓ { $chat } is the home chat.
setup-first-owner = ✓ { $id } is the owner, as the first in { $allowlist }. Those you add there are members.
setup-owner = ✓ { $id } is an owner. `hermes pairing demote { $platform }:{ $id }` takes that back.
setup-needs-a-model = No model is set up yet. Esc leaves.
setup-echo = This holds for one run. `--provider echo` does the same without asking.
setup-checking-model = Checking the model…
setup-mainland = Mainland China
setup-international = International
setup-address = Address:
setup-whole-address = Type a whole address, starting with http:// or https://. Esc leaves.
setup-server-name-rule = Use small letters, digits and hyphens, and no name that is taken.
setup-which-model = Which model?
setup-which-provider = Which provider?
setup-optional-key = API key, or Enter for none:
setup-key = API key:
setup-which-service = Which service is the key from?
setup-server-name = A name for this server:
setup-model-name = The model's name:
setup-main-model = { $model } is now the main model, in { $path }.
setup-answered = ✓ { $model } answered.
setup-key-page = Make a key at { $page }{ $id ->
    [copilot] , with the permission Copilot Requests
   *[other] {""}
  }
setup-timezone = Your time zone:
setup-timezone-help = Schedules and the model's clock use it. A name or a city, such as Asia/Shanghai, London or 北京
setup-timezone-unknown = That is no time zone. Try a name such as Europe/Berlin, or UTC+8.
setup-timezone-saved = ✓ The time zone is { $zone }, where it is { $time } now.
setup-timezone-move = Jobs that were made in UTC, as no zone was set: { $count }. Move them to the same times of day in { $zone }?
setup-menu-timezone = The time zone ({ $zone })
setup-search = Web search works without a key, but such services often refuse. To rely on it, put one of { $variables } in { $path }.
setup-persona = The bot's persona is in { $path }. Edit that file to change it.
setup-menu-keys = ↑↓ to move, enter to select, type to filter
setup-yes = Yes
setup-no = No
setup-yes-or-no = Type y for yes, or n for no.
setup-cancelled = <canceled>
setup-credential = { $name }:
setup-model-from = { $model } from { $provider }
setup-model-unchanged = the model was not changed
setup-still-to-do = Still to do in { $platform }:
setup-needs-a-platform = No chat platform is set up yet. Esc leaves.
setup-no-connection = there is no connection after a minute
setup-no-message = no message came in half an hour
setup-connection-refused = { $cause }
setup-connection-ended = the platform has ended the connection for good
setup-invited = { $who } invited the bot.
setup-wrote = { $who } wrote: { $text }
setup-wrote-in-group = { $who } wrote in a group: { $text }

## What to set where nobody can be asked

setup-needs-terminal = setup needs a terminal. Without one, put these in { $path }, and try them with `hermes doctor`:
setup-missing = some settings are missing. Export them, or put them in { $path }:
setup-missing-model = a model: a key such as DEEPSEEK_API_KEY, or OPENAI_BASE_URL and HERMES_MODEL for a server of your own. To try without one, pass --provider echo
setup-missing-platform = a platform, one of:
setup-missing-zone = a time zone for schedules: HERMES_TIMEZONE, such as Asia/Shanghai
setup-variable-is = { $variable }: { $what }
setup-own-id = Your own user id. { $hint }
setup-home-variable = The chat that gets scheduled results, which /sethome also sets
setup-switch-variable = true, since other software uses these credentials too
setup-scan-with = no variable; scan the QR code of `hermes setup { $platform }`
setup-only-by-scanning = nothing for { $platform }, which is connected by scanning a QR code. Without a terminal, `hermes dashboard` shows one
setup-not-an-address = the address must start with http:// or https://
setup-no-reference = a value cannot name a variable here; type the value itself
setup-key-stays = this provider's keys and headers are sent to no other address. Add the address as a server of its own
setup-type-key = type this server's key, since a stored one is not sent to a new address
setup-key-in-file = this server's key is `{ $setting }` in config.yaml; change it there, or add the server again under another name
setup-secret-elsewhere = { $variable } is set in the gateway's environment or in config.yaml, and would go on being used; remove it there first
setup-budget-needs-price = { $model } has no price, so a limit in money alone would stop every answer; give a limit in tokens too
