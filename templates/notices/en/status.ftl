## Status

status-session =
    - Model: { $model }
    - This conversation: { $messages } messages, { $waiting } being answered or waiting
status-connecting = - { $platform }: connecting
status-connected = - { $platform }: connected
status-down = - { $platform }: not connected, still trying: { $cause }
status-stopped = - { $platform }: stopped: { $cause }
status-warning = - { $platform }: warning: { $cause }
status-model-failing = - { $model } failed at { $time }, and has not answered since. { $cause }
status-model-recovered = - { $model } last failed at { $time }, and has answered since. { $cause }
status-outbox = - Outgoing messages: { $waiting } waiting, { $failed } failed
status-undelivered = - Could not deliver to `{ $location }`: { $cause }
status-not-sent-yet = - Not yet sent to `{ $location }`: { $cause }
status-more-in-private = Ask in a direct chat for the details.
