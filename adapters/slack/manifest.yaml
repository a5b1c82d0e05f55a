# The Slack app for hermes. docs/platforms/slack.md says what each scope is for.
display_information:
  name: Hermes
  description: An AI agent in your chats
features:
  agent_view:
    agent_description: An AI agent in your chats
  app_home:
    home_tab_enabled: false
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: Hermes
    always_online: true
  # Slack keeps /status to itself: that is `/hermes status` or `!status`.
  slash_commands:
    - command: /hermes
      description: Run any command of the bot
      usage_hint: status
      # Slack then says whom a command mentions.
      should_escape: true
    - command: /new
      description: Start a new conversation
    - command: /stop
      description: Stop the answer in progress
    - command: /whoami
      description: Show your id and your rights
    - command: /help
      description: List the commands
    - command: /sethome
      description: Send scheduled results to this chat
    - command: /approve
      description: Allow the action that is waiting
    - command: /deny
      description: Refuse the action that is waiting
    - command: /cron
      description: List and manage scheduled jobs
    - command: /timezone
      description: Show or set the time zone
      usage_hint: Asia/Shanghai
oauth_config:
  scopes:
    bot:
      - chat:write
      - assistant:write
      - commands
      - im:history
      - mpim:history
      - channels:history
      - groups:history
      - channels:read
      - groups:read
      - users:read
      - files:read
      - files:write
      - im:write
      - reactions:read
      - reactions:write
settings:
  event_subscriptions:
    bot_events:
      - message.im
      - message.mpim
      - message.channels
      - message.groups
      - reaction_added
      - reaction_removed
      - app_home_opened
      - agent_session_stopped
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
