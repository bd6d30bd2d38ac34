"""python -m nestling: serves a function that is named as module:function."""

import argparse
import functools
import importlib
import os
import sys
from pathlib import Path
from typing import Any

from . import _binary, _pipe
from ._errors import InputError, NestlingError
from ._likelihood import Likelihood


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m nestling", description="Serve a Python likelihood. Any other command goes to the nestling binary."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    worker = commands.add_parser(
        "worker",
        help="listen, or dial in to a service",
        usage="%(prog)s module:function (--listen ADDR | --server ADDR --pool NAME) [options]",
        epilog="It also takes every flag of `nestling worker`.",
        allow_abbrev=False,
    )
    pipe = commands.add_parser("pipe", help="be the command of a run file", allow_abbrev=False)
    pipe.add_argument("function", metavar="module:function")
    for command in (worker, pipe):
        command.add_argument("--vectorized", action="store_true", help="the function takes one row for each point")
        command.add_argument("--gradient", action="store_true", help="it returns its gradient last")
        command.add_argument("--id", default="", help="the version of its code and data")
    worker.add_argument("--workers", type=int, default=1, help="how many processes to run")
    worker.add_argument("--threads-per-worker", type=int, help="the OpenMP and BLAS threads of each")
    return parser


def _is_function(argument: str) -> bool:
    module, _, function = argument.rpartition(":")
    return not argument.startswith("-") and module != "" and all(part.isidentifier() for part in function.split("."))


def _find(name: str) -> Any:
    module, _, function = name.rpartition(":")
    if module.endswith(".py"):
        sys.path.insert(0, str(Path(module).absolute().parent))
        module = Path(module).stem
    try:
        return functools.reduce(getattr, function.split("."), importlib.import_module(module))
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise InputError(f"there is no module {module!r} in {os.getcwd()} or on Python's path") from None


def main(arguments: list[str]) -> None:
    if arguments and arguments[0] not in ("worker", "pipe", "-h", "--help") or "--" in arguments:
        _binary.become(arguments)
    parser = _parser()
    options, rest = parser.parse_known_args(arguments)
    if options.command == "pipe":
        if rest or not _is_function(options.function):
            parser.error("pipe takes one module:function")
        _pipe.serve(lambda: Likelihood(_find(options.function), None, options.vectorized, options.gradient, options.id))
        return
    functions = [argument for argument in rest if _is_function(argument)]
    if len(functions) != 1:
        parser.error("name one likelihood as module:function, such as model:loglike")
    rest.remove(functions[0])
    pipe = [sys.executable, "-m", "nestling", "pipe", functions[0], f"--id={options.id}"]
    pipe += [f"--{name}" for name in ("vectorized", "gradient") if getattr(options, name)]
    environment = _pipe.environment(options.workers, options.threads_per_worker)
    os.execve(_binary.path(), ["nestling", "worker", f"--workers={options.workers}", *rest, "--", *pipe], environment)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except NestlingError as error:
        print(f"nestling: {error}", file=sys.stderr)
        sys.exit(_binary.BAD_INPUT)
