"""Drives `hermes mcp serve` with the `mcp` package.

The owner has sent a picture with Q1, and their Q2 waits for an approval. The model makes a risky call on Q3 too.
"""

import asyncio
import json
import os

from mcp import Client, StdioServerParameters

ACTING = {"messages_send", "permissions_respond", "ask"}


async def main():
    server = StdioServerParameters(command=os.environ["HERMES_PROGRAM"], args=["mcp", "serve"], env=dict(os.environ))
    async with Client(server, read_timeout_seconds=60) as client:
        called = set()

        async def call(tool, on_progress=None, **arguments):
            called.add(tool)
            result = await client.call_tool(tool, arguments, progress_callback=on_progress)
            assert not result.is_error, result
            return json.loads(result.content[0].text)

        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools if not tool.annotations.read_only_hint} == ACTING
        assert {tool.name for tool in tools if tool.annotations.destructive_hint} == ACTING

        key = await read_the_chat(call)
        await approve_the_chats_turn(call, key)
        await send(call)
        await ask(call)
        assert called == {tool.name for tool in tools}

    # This is how clients open a connection before the protocol's version 2026-07-28.
    async with Client(server, mode="legacy", read_timeout_seconds=60) as client:
        assert len((await client.list_tools()).tools) == len(tools)


async def read_the_chat(call):
    [conversation] = (await call("conversations_list"))["conversations"]
    assert (conversation["platform"], conversation["chat_type"]) == ("telegram", "dm")
    key = conversation["session_key"]
    assert (await call("conversation_get", session_key=key))["total_tokens"] > 0

    read = await call("messages_read", session_key=key)
    assert [message["role"] for message in read["messages"]] == ["user", "assistant", "user"]
    first = read["messages"][0]
    assert first["content"].startswith("Q1 你好")
    [picture] = (await call("attachments_fetch", session_key=key, message_id=first["id"]))["attachments"]
    assert picture["type"] == "image" and os.path.isfile(picture["path"])
    return key


async def approve_the_chats_turn(call, key):
    [approval] = (await call("permissions_list_open"))["approvals"]
    assert approval["session_key"] == key and "rm -rf 数据" in approval["command"]
    cursor = (await call("events_poll"))["next_cursor"]
    assert (await call("permissions_respond", id=approval["id"], decision="allow-once"))["resolved"]
    event = (await call("events_wait", after_cursor=cursor, session_key=key))["event"]
    assert (event["role"], event["content"]) == ("assistant", "A2")


async def send(call):
    channels = (await call("channels_list", platform="telegram"))["channels"]
    [target] = [channel["target"] for channel in channels if channel["chat_type"] == "dm"]
    assert (await call("messages_send", target=target, message="来自 MCP"))["success"]


async def ask(call):
    reports = asyncio.Queue()

    async def on_progress(progress, total, message):
        reports.put_nowait(message)

    waiting = await call("ask", on_progress, message="Q3", conversation="plans")
    assert waiting["status"] == "waiting_for_approval"
    while not (await asyncio.wait_for(reports.get(), 60)).startswith("terminal rm -rf"):
        pass
    await call("permissions_respond", id=waiting["approvals"][0]["id"], decision="allow-once")
    assert (await call("ask", run_id=waiting["run_id"]))["answer"] == "A3"


asyncio.run(main())
