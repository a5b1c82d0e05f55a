"""Runs Schemathesis on the API server's own description. HERMES_TEST_EXAMPLES sets the requests for each route."""

import os
import sys

from schemathesis.cli import schemathesis

origin, key = sys.argv[1:]
checks = "not_a_server_error,ignored_auth,response_schema_conformance,content_type_conformance,use_after_free"
schemathesis(
    [
        "run",
        f"{origin}/openapi.json",
        f"--header=Authorization: Bearer {key}",
        f"--checks={checks}",
        f"--max-examples={os.environ.get('HERMES_TEST_EXAMPLES', '5')}",
        "--seed=1",
        "--generation-database=none",
        "--suppress-health-check=all",
        "--request-timeout=60",
    ]
)
