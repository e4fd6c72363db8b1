"""The `casebench` command, which is also `python manage.py`."""

import gc
import io
import os
import sys
from importlib.metadata import version

import django
from django.conf import settings
from django.core.management import execute_from_command_line, get_commands, load_command_class

from analysis.common.errors import InputError, Place, worded
from annotation.files.inputs.text import has_broken_character

COMMANDS = (
    "demo",
    "serve",
    "researcher",
    "power",
    "study",
    "prolific",
    "simulate",
    "import",
    "judge",
    "endpoint",
    "report",
    "analyze",
    "replay",
    "export",
    "backup",
    "restore",
)


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "casebench_site.settings"
    # A large report is millions of small objects, which the collector would otherwise scan again and again.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that cannot show a letter should not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _run(sys.argv[1:])
        sys.stdout.flush()
    except InputError as error:
        print(f"Error: {worded(error, Place.COMMAND)}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:
        # The reader left early, as `head` does. Python would otherwise complain again while it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except KeyboardInterrupt:
        sys.exit(130)


def _run(arguments: list[str]) -> None:
    if broken := next(filter(has_broken_character, arguments), None):
        raise InputError(f"The argument {broken!a} is not valid UTF-8. Type it again, or rename the file.")
    name = arguments[0] if arguments else "--help"
    if name == "--version":
        print(version("casebench-platform"))
        return
    settings.INSTALLED_APPS  # noqa: B018 (a bad variable is reported here, before Django can hide it)
    django.setup()
    if arguments in ([], ["--help"], ["-h"], ["help"]):
        print(_overview())
        return
    if name not in (*get_commands(), "help"):
        raise InputError(f"'{name}' is not a command. Use one of: {', '.join(COMMANDS)}.")
    if name not in (*COMMANDS, "help"):
        # Django's own commands, such as migrate, expect the embedded database's folder to exist.
        from annotation.database.connection import make_home

        make_home()
    execute_from_command_line(["casebench", *arguments])


def _overview() -> str:
    lines = [f"  {name:<12}{load_command_class(get_commands()[name], name).help}" for name in COMMANDS]
    return "\n".join(
        [
            "usage: casebench COMMAND [--json] ...\n\ncommands:",
            *lines,
            "\nEach has --help. Django's commands, such as migrate and changepassword, work too.",
            "\nexample:\n  casebench demo",
        ]
    )
