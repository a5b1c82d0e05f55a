# Two nodes on one PostgreSQL and one home. Use it instead of compose.yaml, whose home it keeps.
# (umask 077; echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" >> .env)
# docker compose -f compose.nodes.yaml run --rm node-1 setup
# docker compose -f compose.nodes.yaml up -d
name: hermes

x-node: &node
  extends:
    file: compose.yaml
    service: hermes
  environment:
    # The password is part of an address, so keep it to letters and digits.
    HERMES_DATABASE_URL: postgres://hermes:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/hermes
    HERMES_MONITOR_PORT: "9620"
  depends_on:
    postgres:
      condition: service_healthy
  # A node is ready once it has joined the others, whether or not it holds a bot.
  healthcheck:
    test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:9620/readyz"]
    interval: 5s
    timeout: 5s
    start_period: 2m

services:
  # A node has its host's name, which would otherwise change with each new container.
  node-1:
    <<: *node
    hostname: node-1

  node-2:
    <<: *node
    hostname: node-2

  # It publishes no port, so only the nodes reach it.
  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17}
    environment:
      POSTGRES_USER: hermes
      POSTGRES_DB: hermes
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped
    stop_grace_period: 1m
    shm_size: 256m
    security_opt: ["no-new-privileges:true"]
    # It asks over TCP, since the server that first makes the database listens only on a socket.
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hermes]
      interval: 5s
      timeout: 5s
      start_period: 2m
    logging:
      driver: local

volumes:
  home:
  database:
