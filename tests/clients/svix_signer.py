"""Prints the headers that Svix sends with a body, as JSON. Arguments: secret, id, body, and its age in seconds."""

import json
import sys
from datetime import UTC, datetime, timedelta

from svix.webhooks import Webhook

secret, message_id, body, age = sys.argv[1:]
sent_at = datetime.now(UTC) - timedelta(seconds=int(age))
headers = {
    "svix-id": message_id,
    "svix-timestamp": str(int(sent_at.timestamp())),
    "svix-signature": Webhook(secret).sign(message_id, sent_at, body),
}
print(json.dumps(headers))
