"""The errors that users are meant to read. Each says what is wrong, where, and what to do."""


class MorphoscaleError(Exception):
    """A failure with a complete message: the command line shows it without a traceback."""

    exit_status = 1


class InputError(MorphoscaleError):
    """The input or the settings were refused."""

    exit_status = 2


class UnreadableImageError(InputError):
    """One image could not be decoded. In a run, that costs its frame and nothing else."""
