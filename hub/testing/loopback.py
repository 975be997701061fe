"""Helpers for a fake platform that is an aiohttp server on loopback."""

from aiohttp import web

from hub.testing.platform import FakePlatform, Fault


async def serve(app: web.Application) -> tuple[web.AppRunner, str]:
    """Starts the app on a free port. Returns its runner, which the caller must clean up, and its URL."""
    runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return runner, f"http://127.0.0.1:{runner.addresses[0][1]}"


def cut_connections(runner: web.AppRunner) -> None:
    """Aborts every open connection, as a network failure would."""
    assert runner.server, "The server is not running."
    for connection in runner.server.connections:
        if connection.transport:
            connection.transport.abort()


async def answer_post(
    platform: FakePlatform, request: web.Request, fault: Fault | None, answer: object
) -> web.Response:
    """Answers a call that has taken effect. The answer is delayed by a `Hold`, and cut short by `LOST_ANSWER`."""
    if platform.holds:
        hold = platform.holds.popleft()
        hold.taken.set()
        await hold.release.wait()
    if fault is Fault.LOST_ANSWER and request.transport:
        # Half an answer, since a client may repeat a call on its own when it got none.
        request.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{")
        request.transport.close()
    return web.json_response(answer)
