#!/bin/sh
# Runs hermes in its container. The gateway exits with 2 when it has no model or no platform, which another try would
# not mend. Docker cannot exempt an exit code from restarts, so this waits until the settings change.
[ "$*" = "gateway run" ] || exec hermes "$@"

settings() {
  cat "$HERMES_HOME/.env" "$HERMES_HOME/config.yaml" 2>/dev/null | cksum
}

# tini signals the whole process group, and this shell must stay until the gateway has finished its turns.
# A gateway that restarts, as a node does when its leases expire, stays the same process, and this shell sees nothing.
trap : USR1
trap 'is_stopping=1' TERM INT
is_stopping=
while [ -z "$is_stopping" ]; do
  before=$(settings)
  hermes gateway run
  code=$?
  [ "$code" = 2 ] || exit "$code"
  echo "Waiting for the settings to change. Run \`hermes setup\` in this container." >&2
  while [ -z "$is_stopping" ] && [ "$(settings)" = "$before" ]; do
    sleep 5
  done
done
exit 0
