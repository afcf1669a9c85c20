"""The `kernellab` command. Each subcommand is imported only when it is asked for."""

import pkgutil
from importlib.metadata import entry_points
from typing import Any

import click

from kernellab.errors import KernellabError

STUDENT_COMMANDS = {
    "bench": "kernellab.cli.bench:bench",
    "diff": "kernellab.cli.diff:diff",
    "doctor": "kernellab.cli.doctor:doctor",
    "points": "kernellab.cli.points:points",
}


def installed_commands() -> dict[str, str]:
    return STUDENT_COMMANDS | {entry.name: entry.value for entry in entry_points(group="kernellab.commands")}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(installed_commands())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        target = installed_commands().get(cmd_name)
        return pkgutil.resolve_name(target) if target else None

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
