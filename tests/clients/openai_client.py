"""Uses the API server through OpenAI's package. The model answers Q<n> with A<n>, and runs a command for Q7."""

import sys

import openai

origin, key, png = sys.argv[1:]
client = openai.OpenAI(base_url=f"{origin}/v1", api_key=key)
(model,) = [model.id for model in client.models.list()]
picture = f"data:image/png;base64,{png}"


def user(content):
    return [{"role": "user", "content": content}]


def raises(error, call):
    try:
        call()
    except error:
        return True
    return False


chat = client.chat.completions
weather = {"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}
completion = chat.create(model=model, messages=user("Q1"), tools=[weather], temperature=0.2)
assert (completion.choices[0].message.content, completion.choices[0].finish_reason) == ("A1", "stop"), completion
assert completion.usage.total_tokens > 0

chunks = list(chat.create(model=model, messages=user("Q7"), stream=True, stream_options={"include_usage": True}))
assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "A7", chunks
assert chunks[-1].usage.total_tokens > 0
with chat.stream(model=model, messages=user("Q7")) as stream:
    assert stream.get_final_completion().choices[0].message.content == "A7"

parts = [{"type": "text", "text": "Q3"}, {"type": "image_url", "image_url": {"url": picture}}]
assert chat.create(model=model, messages=user(parts)).choices[0].message.content == "A3"

responses = client.responses
first = responses.create(model=model, input="Q4", instructions="Be brief.")
assert (first.output_text, first.status) == ("A4", "completed"), first
assert responses.create(model=model, input="Q5", previous_response_id=first.id).output_text == "A5"
assert responses.create(model=model, input="Q8", previous_response_id=first.id).output_text == "A8"
assert responses.retrieve(first.id).output_text == "A4"

parts = [{"type": "input_text", "text": "Q6"}, {"type": "input_image", "image_url": picture}]
assert responses.create(model=model, input=user(parts), conversation="pictures").output_text == "A6"

with responses.stream(model=model, input="Q7") as stream:
    text = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
    streamed = stream.get_final_response()
assert text == streamed.output_text == "A7"
assert [item.type for item in streamed.output] == ["function_call", "function_call_output", "message"], streamed
assert "walrus" in streamed.output[1].output
sent_back = [*user("Q7"), *streamed.output, *user("Q2")]
assert responses.create(model=model, input=sent_back).output_text == "A2"

responses.delete(first.id)
unstored = responses.create(model=model, input="Q2", store=False)
for gone in [first.id, unstored.id]:
    assert raises(openai.NotFoundError, lambda id=gone: responses.retrieve(id))
    assert raises(
        openai.NotFoundError, lambda id=gone: responses.create(model=model, input="Q2", previous_response_id=id)
    )
assert raises(openai.BadRequestError, lambda: chat.create(model=model, messages=[]))
assert raises(openai.AuthenticationError, client.with_options(api_key="wrong").models.list)
