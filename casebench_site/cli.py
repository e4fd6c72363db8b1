"""The `casebench` command, which is also `python manage.py`.

Each import waits until it is needed, so that listing the commands loads nothing and some commands never load Django.
"""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from importlib.util import find_spec

# What each command does. Its module is in management/commands/ of one of the apps.
COMMANDS = {
    "demo": "Set up two example studies and serve them: one finished by simulated annotators, one open for you.",
    "serve": "Serve the platform. Without REDIS_URL this also runs the worker that computes reports.",
    "researcher": "Print a sign-in link for a researcher, creating the account if need be.",
    "power": "Find how many judgments and annotators a study needs, its power, or the smallest effect it can detect.",
    "study": "Create a study and steer its collection.",
    "prolific": "Recruit and pay annotators through Prolific.",
    "simulate": "Send simulated annotators through an open study's real pages. It admits no people afterwards.",
    "import": "Add the data in files to a study, creating it if need be. All or nothing; harmless to repeat.",
    "imports": "List a study's imports, or take one back.",
    "judge": "Have a model judge a study's tasks. The same command again resumes, and asks for nothing twice.",
    "endpoint": "List, add or remove the endpoints where models are asked, and say who may spend on them.",
    "report": "Show a study's current report, computing it if no worker has yet. Options change this one report only.",
    "analyze": "Report on a file of judgments, or on an export's folder. Needs no database.",
    "replay": "Show what adaptive labelling would have saved on finished judgments. Needs no database.",
    "export": "Write a study's data: CSV files with a codebook, and one row per task with a data set card.",
    "backup": "Save everything, secret key included, in one private file. Annotators can go on meanwhile.",
    "restore": "Load a backup from either kind of database, whole or not at all. Stop the server and workers first.",
}
WITHOUT_DJANGO = ("analyze", "power", "replay")
_APPS = ("analysis", "annotation", "casebench_site")


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "casebench_site.settings"
    # A large report is millions of small objects, which the collector would otherwise scan again and again.
    gc.set_threshold(100_000)
    # Python would otherwise spend a quarter of a second collecting garbage on its way out.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that cannot show a letter should not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _answer(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader left early, as `head` does. Python would otherwise complain again while it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except KeyboardInterrupt:
        sys.exit(130)


def _answer(arguments: list[str]) -> None:
    match arguments:
        case [] | ["--help" | "-h" | "help"]:
            print(_overview())
        case ["--version", *_]:
            from importlib.metadata import version

            print(version("casebench-platform"))
        case ["help", name, *_] if name in COMMANDS:
            _run(name, ["--help"])
        case [name, *rest]:
            _run(name, rest)


def _run(name: str, arguments: list[str]) -> None:
    from analysis.common.errors import InputError, Place, worded
    from annotation.files.inputs.text import has_broken_character
    from annotation.management.base import start_django

    try:
        if broken := next(filter(has_broken_character, [name, *arguments]), None):
            raise InputError(f"The argument {broken!a} is not valid UTF-8. Type it again, or rename the file.")
        if name not in WITHOUT_DJANGO:
            start_django()
        if name == "analyze":
            _spare_the_memory_work()
        if name in COMMANDS:
            [module] = filter(find_spec, (f"{app}.management.commands.{name}" for app in _APPS))
            import_module(module).Command().main(name, COMMANDS[name], arguments)
        else:
            _run_djangos_own(name, arguments)
    except InputError as error:
        print(f"Error: {worded(error, Place.COMMAND)}", file=sys.stderr)
        sys.exit(2)


def _spare_the_memory_work() -> None:
    """For a command that needs nearly all that it makes until it ends. It saves a tenth of a large analysis."""
    gc.disable()
    # Once glibc has freed a block this large, it reuses smaller ones and does not ask the system for each anew.
    bytes(31 * 1024**2)


def _run_djangos_own(name: str, arguments: list[str]) -> None:
    from django.core.management import execute_from_command_line, get_commands

    from analysis.common.errors import InputError
    from annotation.database.connection import make_home

    if name not in (*get_commands(), "help"):
        raise InputError(f"'{name}' is not a command. Use one of: {', '.join(COMMANDS)}.")
    if name != "help":
        # Commands such as migrate expect the embedded database's folder to exist.
        make_home()
    execute_from_command_line(["casebench", name, *arguments])


def _overview() -> str:
    return "\n".join(
        [
            "usage: casebench COMMAND [--json] ...\n\ncommands:",
            *(f"  {name:<12}{summary}" for name, summary in COMMANDS.items()),
            "\nEach has --help. Django's commands, such as migrate and changepassword, work too.",
            "\nexample:\n  casebench demo",
        ]
    )
