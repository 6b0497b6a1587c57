"""The errors that users are meant to read. Each says what is wrong, where, and what to do."""


class MorphoscaleError(Exception):
    """A failure with a complete message: the command line shows it without a traceback."""

    exit_status = 1


class InputError(MorphoscaleError):
    """The input or the settings were refused."""

    exit_status = 2


class UnreadableImageError(InputError):
    """One image could not be decoded. In a run, that costs its frame and nothing else."""


class DamagedFileError(MorphoscaleError):
    """A file of the run folder is not as it was written. A run makes it anew."""

    def __init__(self, file: str, fault: str = "damaged") -> None:
        super().__init__(file, fault)
        self.file, self.fault = file, fault

    def __str__(self) -> str:
        first = "" if self.fault == "missing" else "Delete it, and "
        return f"{self.file} is {self.fault}. {first}`morphoscale resume` will make it anew."
