"""Following the remedy that a message offers, as a user would: by pasting it into a shell."""

import re
import shlex

from morphoscale.config import load_settings, parse_assignments


def remedy_in(message, **placeholders):
    """The settings after the message's first `--set`, with any placeholders filled in."""
    option = re.search(r"--set ('[^']*'|\S*[^\s.,])", str(message))[1]
    for placeholder, value in placeholders.items():
        option = option.replace(placeholder, value)
    return load_settings(None, parse_assignments(shlex.split(option)))
