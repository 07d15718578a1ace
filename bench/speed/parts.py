"""Each part takes a kind of bot, and yields labelled figures."""

import asyncio
import itertools
import json
import time
from statistics import median

from bench.speed.bots import PEOPLE
from bench.speed.history import multiply
from bench.speed.machine import cpu_seconds, megabytes
from bench.speed.table import Figure
from bot.store.connection import database_url
from tests.support import openstation

SETTLING_SECONDS = 20


async def latency(kind):
    async with kind() as bot:
        yield "Start, on a new workspace", Figure(await bot.start(), "s", most_ratio=1.2)
        first, oldest = await bot.ask()
        yield "First message", Figure(first * 1000, "ms", most=250)
        cpu = cpu_seconds(bot.family)
        new, follow_ups = await _converse(bot, threads := 30)
        to_model = [seconds * 1000 for seconds in bot.to_model[1:]]
        yield "New thread", Figure(median(new), "ms", most_units=0.33, most_ratio=1)
        yield "New thread, until the model's request", Figure(median(to_model[::2]), "ms")
        yield "Follow-up", Figure(median(follow_ups), "ms", most_units=0.28, most_ratio=0.85)
        yield "Follow-up, until the model's request", Figure(median(to_model[1::2]), "ms")
        yield "Slowest of those", Figure(max(*new, *follow_ups), "ms")
        yield "CPU time for each", Figure((cpu_seconds(bot.family) - cpu) * 1000 / (2 * threads), "ms")
        await asyncio.sleep(SETTLING_SECONDS)
        yield "Memory after those, with processes waiting", Figure(megabytes(bot.family), "MB", most=300)
        yield "Follow-up, cold", Figure((await bot.ask(thread=oldest))[0] * 1000, "ms")
        await bot.stop()
        yield "Restart", Figure(await bot.start(), "s", most_ratio=1.2)
        yield "First message after that", Figure((await bot.ask())[0] * 1000, "ms", most=250)


async def burst(kind):
    async with kind(model_seconds=1) as bot:
        await bot.start()
        await bot.ask()
        await asyncio.sleep(2)
        answers, peak = asyncio.gather(*map(bot.ask, PEOPLE)), 0
        while not answers.done():
            peak = max(peak, await asyncio.to_thread(lambda: megabytes(bot.family)))
            await asyncio.wait([answers], timeout=0.5)
        slowest = max(seconds for seconds, _ in await answers)
        yield "Burst of 50 threads", Figure(slowest, "s", most_units=26, most_ratio=1.35)
        yield "Peak memory in the burst", Figure(max(peak, megabytes(bot.family)), "MB", most=1000)


async def idle(kind):
    async with kind(model_seconds=1) as bot:
        await bot.start()
        await asyncio.gather(*map(bot.ask, PEOPLE))
        await asyncio.sleep(60)  # DBOS polls more often in its first minute.
        yield "Idle CPU, with processes waiting", await _load(bot)
        yield "Idle memory, with processes waiting", Figure(megabytes(bot.family), "MB", most=300)
        yield "Of that, not mapped from files", Figure(megabytes(bot.family, "Anonymous"), "MB")
        if hasattr(bot, "station"):
            await bot.end_waiting_processes()
            yield "Idle CPU, once they have gone", await _load(bot)
            yield "Idle memory, once they have gone", Figure(megabytes(bot.family), "MB", most=150)


async def request(kind):
    async with kind() as bot:
        await bot.start()
        _, thread = await bot.ask()
        yield "First request, with a shell", Figure(_kilobytes(bot.model.requests[-1]), "KB", most=16)
        for _ in range(3):
            await bot.ask(thread=thread)
        sent = list(map(_cached, bot.model.requests))
        changes = sum(not later.startswith(earlier) for earlier, later in itertools.pairwise(sent))
        yield "Follow-ups, of 3, that change the prompt's prefix", Figure(changes, "", most=0)
        if hasattr(bot, "station"):
            await bot.ask(bot.station.maya.name)
            yield "First request, as a member", Figure(_kilobytes(bot.model.requests[-1]), "KB", most=16)


async def history(kind):
    async with kind() as empty, kind() as full:
        await full.start()
        await _chat(full, PEOPLE[0], turns=10)
        await full.stop()
        multiply(database_url(full.station.root, {}).database, 10_000)
        times = {empty: [], full: []}
        for bot in times:
            await bot.start()
            await bot.ask()
        for _ in range(30):  # Turn about, so that both meet the same noise.
            for bot, each in times.items():
                each.append(sum(itertools.chain(*await _converse(bot, 1, pause=0.3))))
        ratio = median(times[full]) / median(times[empty])
        yield "Latency with 100,000 stored messages, against none", Figure(100 * ratio, "%", most=120)


async def soak(kind):
    async def keep_chatting(person):
        for _ in range(25):
            await _chat(bot, person, turns=5)

    async with kind() as bot:
        await bot.start()
        for turns in range(500, 2001, 500):
            await asyncio.gather(*map(keep_chatting, PEOPLE[:4]))
            if turns in (500, 2000):
                label = f"Memory after {turns:,} turns"
                yield f"{label}, the station's own", Figure(megabytes([bot.process.pid]), "MB")
                yield f"{label}, all processes", Figure(megabytes(bot.family), "MB", most=1000)


async def backlog(kind):
    async with kind() as bot:
        await bot.start()
        flood = asyncio.gather(*(bot.ask() for _ in range(1000)))
        waits = []
        while not (await asyncio.wait([flood], timeout=1))[0]:
            waits.append((await bot.ask(PEOPLE[1]))[0])
        yield "One person's backlog of 1,000 threads", Figure(max(seconds for seconds, _ in await flood), "s")
        yield "Someone else's wait meanwhile", Figure(median(waits), "s")
        yield "Their longest wait", Figure(max(waits), "s")
        yield "Answers posted twice", Figure(sum(len(each) > 1 for each in bot.slack.answers.values()), "", 0)


async def stop(kind):
    async with kind() as bot:
        await bot.start()
        times = [await bot.stop_a_command() for _ in range(7)]
        yield "`!stop`, until a running command is dead", Figure(max(times) * 1000, "ms", most=1000)


async def commands(kind):
    async with kind() as bot:
        root = bot.station.root
        openstation(
            "notes", "add", "We launch on Friday.", "--space", "eng", cwd=root, cold=True
        ).check_returncode()
        for words in ("--help", "check", "notes search launch --space eng"):
            times = []
            for _ in range(7):
                began = time.perf_counter()
                openstation(*words.split(), cwd=root, cold=True).check_returncode()
                times.append((time.perf_counter() - began) * 1000)
            yield f"`openstation {words.partition(' launch')[0]}`", Figure(median(times), "ms", most=500)


COMPARED = ("latency", "burst", "idle", "request")
PARTS = {
    part.__name__: part for part in (latency, burst, idle, request, history, soak, backlog, stop, commands)
}


async def _converse(bot, threads, *, pause=2):
    """The milliseconds to each new thread's answer, and to its follow-up's."""
    new, follow_ups = [], []
    for _ in range(threads):
        await asyncio.sleep(pause)
        seconds, thread = await bot.ask()
        new.append(seconds * 1000)
        await asyncio.sleep(0.3)
        follow_ups.append((await bot.ask(thread=thread))[0] * 1000)
    return new, follow_ups


async def _chat(bot, person, *, turns):
    thread = None
    for _ in range(turns):
        _, thread = await bot.ask(person, thread)


async def _load(bot, seconds=30):
    before = cpu_seconds(bot.family)
    await asyncio.sleep(seconds)
    return Figure(100 * (cpu_seconds(bot.family) - before) / seconds, "% of a core", most=2)


def _kilobytes(request):
    return int(request.headers["content-length"]) / 1000


def _cached(request):
    """What a provider's cache goes by, in its order."""
    return json.dumps(request.body["tools"]) + request.system + request.transcript
