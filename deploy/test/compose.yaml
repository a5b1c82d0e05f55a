# What scripts/test-image adds to the shipped Compose files: its image, and a fake Telegram.
x-built: &built
  image: hermes-test
  pull_policy: never

services:
  node-1: *built
  node-2: *built

  # The gateway of compose.yaml.
  single:
    <<: *built
    extends:
      file: compose.yaml
      service: hermes

  telegram:
    <<: *built
    entrypoint: [tini, --, python3, /fake-telegram, "8081"]
    volumes:
      - ../scripts/fake-telegram:/fake-telegram:ro
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8081/sent"]
      interval: 5s
