# docker compose run --rm hermes setup
# docker compose up -d
name: hermes

services:
  hermes:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args: [BASE_IMAGE, RUST_IMAGE, PROGRAM, EXTRA_PACKAGES]
    # Variables can also stand in a file beside this one.
    env_file:
      - path: .env
        required: false
    volumes:
      - home:/data
    restart: unless-stopped
    # Running turns get 20 s to finish, and their answers 5 s to leave.
    stop_grace_period: 40s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: local

volumes:
  home:
