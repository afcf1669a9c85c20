"""The `kernellab` command. Each subcommand is imported only when it is asked for."""

import pkgutil
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import click

from kernellab.errors import KernellabError, has_extra, missing_extra

STUDENT_COMMANDS = {
    "bench": "kernellab.cli.bench:bench",
    "diff": "kernellab.cli.diff:diff",
    "doctor": "kernellab.cli.doctor:doctor",
    "learn": "kernellab.cli.learn:learn",
    "points": "kernellab.cli.points:points",
}


@cache
def installed_commands() -> dict[str, str]:
    return STUDENT_COMMANDS | {entry.name: entry.value for entry in entry_points(group="kernellab.commands")}


@cache
def can_teach() -> bool:
    return has_extra("teach")


def unavailable(name: str) -> click.Command:
    """Stands in for an instructor's command, and takes any arguments."""

    def refuse() -> None:
        raise missing_extra(name, "teach")

    anything = {"ignore_unknown_options": True, "allow_extra_args": True}
    return click.Command(name, anything, refuse, help="Needs the extra 'teach'.", add_help_option=False)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(installed_commands())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        target = installed_commands().get(cmd_name)
        if target is None:
            return None
        return pkgutil.resolve_name(target) if cmd_name in STUDENT_COMMANDS or can_teach() else unavailable(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            command = (error.ctx or ctx).command_path
            raise mistake(f"{error.format_message()} See '{command} --help'.") from error
        except KernellabError as error:
            raise mistake(str(error)) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            raise mistake(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from error


def mistake(message: str) -> click.ClickException:
    """One line, and exit status 2: status 1 means that a comparison found a mismatch."""
    error = click.ClickException(message)
    error.exit_code = 2  # type: ignore[misc]
    return error


@click.group(cls=Commands, name="kernellab")
@click.version_option(package_name="kernellab")
def main() -> None:
    """Check, grade, debug and time Numba kernels."""
