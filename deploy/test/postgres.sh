#!/bin/bash
# Makes the user and the database at the first start, and runs the server. Other containers must give the password.
set -euo pipefail
if [ ! -s "$PGDATA/PG_VERSION" ]; then
  initdb --no-sync -E UTF8 --locale=C.UTF-8 --auth=trust -U "$POSTGRES_USER" --pwfile=<(echo "$POSTGRES_PASSWORD")
  echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
  echo "CREATE DATABASE \"$POSTGRES_DB\"" | postgres --single postgres
fi
exec postgres -h '*'
