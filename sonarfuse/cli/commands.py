"""Making a command of an operation: its flags from the signature, its help from the docstring."""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import click

from sonarfuse._base.cores import loading_code
from sonarfuse.cli.printing import print_all, progress_bar
from sonarfuse.operations.declaration import COMMANDS, Docstring, Flag, Operation, keywords_of
from sonarfuse.operations.outcome import Outcome, value_of
from sonarfuse.operations.parameters import PathLike, Paths
from sonarfuse.operations.public.projects import opened
from sonarfuse.store.settings import ALL_SETTINGS

REQUIRED = inspect.Parameter.empty
PATH = click.Path(path_type=Path)
PROJECT = click.Argument(["project"], type=PATH, help="The project's folder.")
_MORE = click.Argument(["more"], metavar="[NAME]", nargs=-1, help="More names.")
_AS_JSON = click.Option(["--json", "as_json"], is_flag=True, help="Print JSON.")


@dataclasses.dataclass(frozen=True)
class CommandParameter:
    """One of an operation's parameters, as a flag or an argument."""

    keyword: str
    typed_as: type
    default: Any
    flag: Flag  # with nothing left to work out

    @property
    def spelling(self) -> str:
        """How it is typed, as in ``--out DIR``."""
        return " ".join(filter(None, (self.flag.name, self.flag.metavar)))


def parameters_of(operation: Operation) -> Iterator[CommandParameter]:
    """Yield the parameters that a user types after the project."""
    described, only = Docstring.of(operation).parameters, COMMANDS[operation].options
    for name, parameter in inspect.signature(operation).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            for keyword, hint in keywords_of(parameter).items():
                if only is None or keyword in only:
                    yield keyword_parameter(keyword, hint)
        elif name not in ("folder", "progress"):
            yield _parameter(name, parameter.annotation, parameter.default, described.get(name))


def keyword_parameter(keyword: str, hint: Any) -> CommandParameter:
    """Return the flag of one of an operation's ``**options``."""
    if (setting := ALL_SETTINGS.get(keyword)) is None:
        return _parameter(keyword, hint, None, None)
    name = f"--{setting.flag}" + f"/--no-{setting.flag}" * (setting.typed_as is bool)
    flag = Flag(setting.metavar, name, setting.parsed, help=setting.flag_help)
    return CommandParameter(keyword, setting.typed_as, None, flag)


def _parameter(keyword: str, hint: Any, default: Any, text: str | None) -> CommandParameter:
    hint, flag = get_args(hint) if get_origin(hint) is Annotated else (hint, Flag())
    kinds = {hint, *get_args(hint)}
    if flag.parse:
        typed_as: type = str
    elif hint in (PathLike, PathLike | None, Paths):
        typed_as = Path
    else:
        typed_as = next((kind for kind in (str, bool, float, int) if kind in kinds), str)
    word = keyword.rstrip("_").replace("_", "-")
    name = f"--{word}" + f"/--no-{word}" * (default is True)
    flag = dataclasses.replace(
        flag,
        name=None if flag.argument else flag.name or name,
        metavar=flag.metavar or {bool: None, int: "N", float: "NUMBER"}.get(typed_as, "NAME"),
        repeated=flag.repeated or hint == Paths,
        help=flag.help or text,
    )
    # Such a default is not text, so it is left to the operation.
    is_left = default is not REQUIRED and (flag.parse or flag.repeated)
    return CommandParameter(keyword, typed_as, None if is_left else default, flag)


def command_of(name: str, operation: Operation) -> click.Command:
    """Return the command that runs an operation."""
    declared, takes = COMMANDS[operation], inspect.signature(operation).parameters
    parameters = {x.keyword: x for x in parameters_of(operation)}
    # A flag such as --image NAME... also takes the words that follow its first.
    listed = [k for k, x in parameters.items() if x.flag.name and x.flag.metavar == "NAME..."]

    def run(project: Path | None = None, as_json: bool = False, **typed: Any) -> None:
        typed = {keyword: list(x) if isinstance(x, tuple) else x for keyword, x in typed.items()}
        if more := typed.pop("more", None):
            typed[listed[0]] = [*typed[listed[0]], *more]
        given = {
            keyword: parse(value) if (parse := parameters[keyword].flag.parse) else value
            for keyword, value in typed.items()
            if value not in (None, [])
        }
        outcome = _outcome_of(operation, project, given)
        value = value_of(outcome)
        print_all([declared.as_json(value)] if as_json and declared.as_json else outcome.printed)
        if declared.fails_if_any and value:
            click.get_current_context().exit(1)

    def worded(text: str | None) -> str:
        """Write the names of parameters as their flags, and those of methods as their commands."""
        flags = {name: x.flag.name for name, x in parameters.items()}
        return re.sub(r"`+([^`]+)`+", lambda x: flags.get(x[1]) or x[1].rstrip("_"), text or "")

    params: list[click.Parameter] = [PROJECT] if "folder" in takes else []
    params += [_for_click(x, worded(x.flag.help)) for x in parameters.values()]
    params += [_AS_JSON] if declared.as_json else []
    params += [_MORE] if listed else []
    summary = worded(Docstring.of(operation).summary)
    return click.Command(name, callback=run, params=params, help=summary)


def _outcome_of(operation: Operation, project: Path | None, given: dict[str, Any]) -> Outcome[Any]:
    """Run an operation. It imports what it needs before it first reports progress."""

    def progress(share: float) -> None:
        loading.close()
        show(share)

    with ExitStack() as loading, ExitStack() as shown:
        loading.enter_context(loading_code())
        if project is not None:
            given["folder"] = opened(project)
        if "progress" in inspect.signature(operation).parameters:
            show = shown.enter_context(progress_bar(COMMANDS[operation].activity))
            given["progress"] = progress
        outcome: Outcome[Any] = operation(**given)
    return outcome


def _for_click(parameter: CommandParameter, text: str) -> click.Parameter:
    flag, kind, default = parameter.flag, parameter.typed_as, parameter.default
    shared: dict[str, Any] = {"type": PATH if kind is Path else kind, "metavar": flag.metavar}
    shared |= {"required": True} if default is REQUIRED else {"default": default}
    if flag.name is None:
        shared["metavar"] = flag.metavar if default is REQUIRED else f"[{flag.metavar}]"
        nargs = -1 if flag.repeated else 1
        return click.Argument([parameter.keyword], nargs=nargs, help=text, **shared)
    return click.Option(
        [flag.name, parameter.keyword],
        is_flag=kind is bool or None,  # False would let a required option go without its value
        multiple=flag.repeated,
        show_default=True,
        help=text + " May be repeated." * flag.repeated,
        **shared,
    )
