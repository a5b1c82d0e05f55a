## The sandbox in a gateway that serves several agents, as plain text

sandbox-needed-between-agents = no command runs, since this gateway serves several agents and { $cause }
sandbox-install-or-part = install bubblewrap, or give each profile a gateway of its own
sandbox-volume-shows-agents = `{ $volume }` under `terminal.docker_volumes` would show another agent's files; mount a folder that holds no other agent's home
sandbox-refused-between-agents = { sandbox-needed-between-agents }; { sandbox-install-or-part }
