"""Calls to a cluster that cannot hang their caller, as a client's own methods can."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from distributed import Client


def start_call(client: Client, method: Callable[..., Any], *args: Any, **named: Any) -> Future[Any]:
    """Call a method of the client or its scheduler on the client's loop, as a coroutine."""

    async def call() -> Any:
        return await method(*args, **named)

    loop: Any = client.loop
    return asyncio.run_coroutine_threadsafe(call(), loop.asyncio_loop)
