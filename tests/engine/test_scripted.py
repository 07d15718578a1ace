"""The scripted model refuses what the real API refuses, and keeps its steps for the agent's own requests."""

import aiohttp
import pytest

from bot.engine.scripted import MAX_REQUEST_BYTES

HELLO = {"role": "user", "content": "Hello."}
CALL = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "Read", "input": {}}]}
RESULT = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "Text."}]}


async def ask(model, messages, headers=None):
    body = {"model": "any", "max_tokens": 10, "messages": messages}
    async with (
        aiohttp.ClientSession(headers={"x-api-key": model.key, **(headers or {})}) as session,
        session.post(f"{model.url}/v1/messages", json=body) as response,
    ):
        return response.status, await response.json()


@pytest.mark.parametrize(
    "messages",
    [[], [HELLO, CALL], [HELLO, CALL, HELLO], [RESULT], [{"role": "user", "content": " "}], ["Hello."]],
)
async def test_a_malformed_conversation_is_refused(model, messages):
    assert (await ask(model, messages))[0] == 400
    assert model.requests == []


async def test_a_wrong_key_and_an_oversized_request_are_refused(model):
    assert (await ask(model, [HELLO], {"x-api-key": "wrong"}))[0] == 401
    assert (await ask(model, [{"role": "user", "content": "x" * MAX_REQUEST_BYTES}]))[0] == 413


async def test_a_side_request_takes_no_step(model):
    model.will("Friday.")

    await ask(model, [HELLO], {"x-claude-code-request-class": "auxiliary"})
    _, message = await ask(model, [HELLO, CALL, RESULT])

    assert message["content"] == [{"type": "text", "text": "Friday."}]
    assert [(request.last, request.results[0].is_error) for request in model.requests] == [("Text.", False)]
