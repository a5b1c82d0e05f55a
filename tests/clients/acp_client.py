"""Drives `hermes acp` with the protocol's own Python package, as an editor would, in the folder that is given."""

import asyncio
import os
import sys
from pathlib import Path

import acp
from acp.schema import AllowedOutcome, RequestPermissionResponse, TextContentBlock


class Editor:
    def __init__(self):
        self.updates = []
        self.answers = ["allow_once", "deny"]
        self.has_running_call = asyncio.Event()

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)
        if update.session_update == "tool_call_update" and update.status == "in_progress":
            self.has_running_call.set()

    async def request_permission(self, session_id, tool_call, options, **_):
        answer = self.answers.pop(0)
        assert answer in [option.option_id for option in options], options
        assert tool_call.kind == "execute" and tool_call.title.startswith("rm -rf"), tool_call
        return RequestPermissionResponse(outcome=AllowedOutcome(outcome="selected", option_id=answer))

    def take(self):
        updates, self.updates = self.updates, []
        return updates


def texts(updates, kind="agent_message_chunk"):
    return [update.content.text for update in updates if update.session_update == kind]


def statuses(updates):
    return [update.status for update in updates if update.session_update == "tool_call_update"]


def start(editor):
    return acp.spawn_agent_process(editor, os.environ["HERMES_PROGRAM"], "acp", env=os.environ)


async def main(project):
    editor = Editor()
    async with start(editor) as (agent, _):
        introduction = await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        assert introduction.agent_capabilities.load_session
        session = (await agent.new_session(cwd=str(project), mcp_servers=[])).session_id

        async def ask(text):
            response = await agent.prompt(session_id=session, prompt=[TextContentBlock(type="text", text=text)])
            return response.stop_reason, editor.take()

        reason, updates = await ask("你好 Q1")
        assert (reason, "".join(texts(updates))) == ("end_turn", "A1"), updates

        _, updates = await ask("Q2")
        assert statuses(updates) == ["in_progress", "completed"] and not (project / "allowed").exists(), updates
        _, updates = await ask("Q3")
        assert statuses(updates) == ["failed"] and (project / "denied").exists(), updates

        editor.has_running_call.clear()
        running = asyncio.create_task(ask("Q4"))
        await editor.has_running_call.wait()
        await agent.cancel(session_id=session)
        reason, updates = await running
        assert (reason, statuses(updates)) == ("cancelled", ["in_progress", "failed"]), updates

    async with start(editor) as (agent, _):
        await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        listed = (await agent.list_sessions(cwd=str(project))).sessions
        assert [(it.session_id, it.cwd) for it in listed] == [(session, str(project))], listed
        await agent.load_session(cwd=str(project), session_id=session, mcp_servers=[])
        reason, updates = await ask("Q5")
        assert texts(updates, "user_message_chunk") == ["你好 Q1", "Q2", "Q3", "Q4"], updates
        assert statuses(updates) == ["completed", "failed", "failed"], updates
        assert texts(updates)[0] == "A1" and "".join(texts(updates)).endswith("A5"), updates


asyncio.run(asyncio.wait_for(main(Path(sys.argv[1])), 60))
