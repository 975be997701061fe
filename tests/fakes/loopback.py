"""What loopback servers of REST APIs share."""

from aiohttp import web

from tests.fakes.platform import Fault


async def serve(app):
    """The runner, and its URL."""
    runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return runner, f"http://127.0.0.1:{runner.addresses[0][1]}"


def cut_connections(runner):
    for connection in runner.server.connections:
        if connection.transport:
            connection.transport.abort()


async def answer_post(platform, request, fault, answer):
    """Ends a call that has taken effect, as the test's holds and faults have it."""
    if platform.holds:
        hold = platform.holds.popleft()
        hold.taken.set()
        await hold.release.wait()
    if fault is Fault.LOST_ANSWER:
        # Half an answer, since a client may repeat a call on its own when it got none.
        request.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{")
        request.transport.close()
    return web.json_response(answer)
