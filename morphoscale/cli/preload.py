"""Imported only by the fork server of `engine.processes`: what workers have from their start."""

import gc
import signal
from importlib import import_module

# A terminal sends Ctrl-C here too. The server ends with the driver.
signal.signal(signal.SIGINT, signal.SIG_IGN)

# Modules hold no garbage, and a collection in a worker would copy every page that it visits.
gc.disable()
for name in ("pipeline.run", "report.page", "report.cutouts.gather"):
    import_module(f"morphoscale.{name}")
gc.freeze()
gc.enable()
