"""Where the work runs. None of these settings changes a result."""

from typing import Literal

from pydantic import Field

from morphoscale.section import Section


class ClusterSettings(Section):
    workers: int | None = Field(None, ge=1, le=1024)
    """CPU worker processes to start on this machine. Default: one a core, as memory allows."""
    scheduler: str | None = None
    """The address or scheduler file of a running Dask cluster, used instead of a local one."""
    device: Literal["auto", "cpu", "gpu"] = "auto"
    """Where networks run. `auto` takes GPUs if the cluster has any; `gpu` fails if it has none."""
    wait_s: float = Field(600, gt=0)
    """How long to wait for a worker that can take a task, before that is an error."""
    block_frames: int = Field(49, ge=1, le=1024)
    """Frames in one task and one shard. Very large frames get fewer."""
