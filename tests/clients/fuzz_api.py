"""Runs Schemathesis on the API server's own description."""

import sys

from schemathesis.cli import schemathesis

origin, key, examples = sys.argv[1:]
checks = "not_a_server_error,ignored_auth,response_schema_conformance,content_type_conformance,use_after_free"
schemathesis(
    [
        "run",
        f"{origin}/openapi.json",
        f"--header=Authorization: Bearer {key}",
        f"--checks={checks}",
        f"--max-examples={examples}",
        "--seed=1",
        "--generation-database=none",
        "--suppress-health-check=all",
        "--request-timeout=60",
    ]
)
