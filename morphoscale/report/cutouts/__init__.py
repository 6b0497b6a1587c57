"""Pictures of real cells, which tasks cut from the run folder."""
