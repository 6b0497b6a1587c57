"""The keeper of one local worker process."""

import asyncio
from contextlib import suppress

import psutil
from distributed import Nanny, Status

_ATTEMPTS = 3
_LOOK_EVERY_S = 5


class PersistentNanny(Nanny):
    """Replaces a worker that dies or is stopped as it starts, where Dask's gives up or hangs."""

    async def instantiate(self) -> Status:
        # Once the nanny runs, Dask itself calls this again whenever the process ends.
        for _ in range(1 if self.status == Status.running else _ATTEMPTS):
            start = asyncio.ensure_future(super().instantiate())
            while not (await asyncio.wait([start], timeout=_LOOK_EVERY_S))[0]:
                self._kill_if_stopped()
            if start.result() == Status.running:
                break
        return start.result()

    def _kill_if_stopped(self) -> None:
        with suppress(psutil.NoSuchProcess):
            if self.pid and (process := psutil.Process(self.pid)).status() == psutil.STATUS_STOPPED:
                process.kill()
