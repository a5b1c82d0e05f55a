"""Runs a script of `execute_code`, and gives it the module `hermes_tools`.

A call leaves as a marked line of JSON among the output, and its answer is a line of input. Nothing here is trusted:
the gateway checks each call.
"""

from __future__ import annotations

import json
import linecache
import os
import sys
import threading
import traceback
from types import ModuleType
from typing import Callable

answers = os.fdopen(os.dup(0), "rb")
calls = os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
task = json.loads(answers.readline())
one_at_a_time = threading.Lock()


class ToolError(Exception):
    """The call was refused, or failed."""


def tool(name: str) -> Callable[..., str]:
    if name.startswith("_"):
        raise AttributeError(name)

    def call(*values: object, **arguments: object) -> str:
        required = task["tools"].get(name, [])
        if len(values) > len(required):
            raise TypeError(f"give the arguments of {name} by name")
        request = json.dumps({"name": name, "arguments": {**dict(zip(required, values)), **arguments}}, default=str)
        with one_at_a_time:
            calls.write(f"{task['mark']}{request}\n".encode())
            calls.flush()
            answer = json.loads(answers.readline())
        if "Err" in answer:
            raise ToolError(answer["Err"])
        return str(answer["Ok"])

    return call


sys.modules["hermes_tools"] = module = ModuleType("hermes_tools")
vars(module).update(__getattr__=tool, __all__=[*task["tools"], "ToolError"], ToolError=ToolError)
sys.modules["__main__"] = script = ModuleType("__main__")
linecache.cache["script.py"] = (0, None, task["code"].splitlines(keepends=True), "script.py")
try:
    exec(compile(task["code"], "script.py", "exec"), vars(script))  # noqa: S102
except Exception as error:  # noqa: BLE001
    traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
    sys.exit(1)
