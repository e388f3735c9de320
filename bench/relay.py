"""Passes TCP connections on to a port on loopback, with a delay. Arguments: its own port, that port, and seconds."""

import asyncio
import sys
import time
from contextlib import suppress


async def pump(source: asyncio.StreamReader, target: asyncio.StreamWriter, delay: float) -> None:
    """The delay is that of a distance: it does not limit how much is under way."""
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while data := await source.read(1 << 20):
            loop.call_at(time.monotonic() + delay, target.write, data) if delay else target.write(data)
    loop.call_later(delay, target.close)


async def main(port: int, upstream: int, delay: float) -> None:
    async def connect(client_reader: asyncio.StreamReader, client_writer: asyncio.StreamWriter) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", upstream, limit=1 << 20)
        await asyncio.gather(pump(client_reader, writer, 0), pump(reader, client_writer, delay))

    server = await asyncio.start_server(connect, "127.0.0.1", port, limit=1 << 20, backlog=1000)
    await server.serve_forever()


asyncio.run(main(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
