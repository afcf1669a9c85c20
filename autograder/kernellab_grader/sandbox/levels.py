"""The levels of isolation, strongest first."""

from enum import StrEnum


class Level(StrEnum):
    BUBBLEWRAP = "bubblewrap"
    LANDLOCK = "landlock"
    USER = "user"  # for root in a container: see users.py
    PROCESS = "process"


# The others must be chosen by name.
AUTOMATIC = (Level.BUBBLEWRAP, Level.LANDLOCK)

_DESCRIPTIONS = {
    Level.BUBBLEWRAP: "Student code is isolated with bubblewrap.",
    Level.LANDLOCK: "Student code is isolated with Landlock.",
    Level.USER: "Student code runs as a user who can't read the course or the grader. It can reach the network.",
    Level.PROCESS: (
        "Student code is NOT isolated: it runs in separate processes with limits, but it can reach your files "
        "and the network. Grade on Linux with bubblewrap or Landlock to prevent that."
    ),
}


def describe(level: str) -> str:
    """What the level protects, for the instructor."""
    return _DESCRIPTIONS[Level(level)]
