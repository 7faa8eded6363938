import asyncio
import json

from inspection.display.broadcast import EVERY_PAGE, Broadcast


async def join(broadcast, topic):
    """A viewer, and its first event to await."""
    stream = broadcast.stream(topic)
    first = asyncio.ensure_future(anext(stream))
    await asyncio.sleep(0)
    return stream, first


def parts(event):
    assert event.count(b"\n") == 2
    return json.loads(event.removeprefix(b"data: "))["parts"]


def test_a_stalled_viewer_skips_to_the_present_and_holds_nobody_up():
    async def scenario():
        broadcast = Broadcast()
        (stalled, its_first), (prompt, first) = await join(broadcast, "live"), await join(broadcast, "live")
        broadcast.publish("live", {"banner": "0", "counts": "two\nlines"})
        assert parts(await first) == parts(await its_first) == {"banner": "0", "counts": "two\nlines"}
        for number in range(1, 500):
            broadcast.publish("live", {"banner": str(number), "counts": "two\nlines"})
            assert parts(await anext(prompt)) == {"banner": str(number)}
        assert parts(await anext(stalled)) == {"banner": "499"}
        broadcast.close()
        assert [event for stream in (stalled, prompt) async for event in stream] == []

    asyncio.run(scenario())


def test_a_verdict_from_before_the_last_viewer_left_is_never_sent():
    async def scenario():
        broadcast = Broadcast()
        other, _ = await join(broadcast, "setup")
        stream, first = await join(broadcast, "live")
        broadcast.publish("live", {"banner": "PASS"})
        await first
        await stream.aclose()
        assert (broadcast.watched("live"), broadcast.watched(EVERY_PAGE)) == (False, True)
        broadcast.publish("live", {"banner": "PASS again"})

        stream, first = await join(broadcast, "live")
        broadcast.publish(EVERY_PAGE, {"state": "Running"})
        assert parts(await first) == {"state": "Running"}
        broadcast.publish(EVERY_PAGE, {"state": "Running"})
        assert parts(await anext(stream)) == {}
        for viewer in (stream, other):
            await viewer.aclose()

    asyncio.run(scenario())
