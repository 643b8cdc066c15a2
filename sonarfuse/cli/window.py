"""Commands that open the window. Only these load Qt."""

from pathlib import Path

import click

import sonarfuse
from sonarfuse._base.progress import part
from sonarfuse.cli.commands import PATH, PROJECT
from sonarfuse.cli.printing import print_all, progress_bar
from sonarfuse.gui.launch import show_window
from sonarfuse.gui.shell.system_requirements import drawn_off_screen, missing_for_window
from sonarfuse.operations.outcome import Remark
from sonarfuse.operations.public.figures import report_lines
from sonarfuse.operations.public.projects import opened


def show(project: Path | None) -> None:
    click.get_current_context().exit(show_window([project] if project else []))


@click.command("open", params=[PROJECT])
def open_project(project: Path) -> None:
    """Open a project in the window."""
    opened(project)
    show(project)


@click.command()
@click.argument(
    "folder",
    metavar="[DIR]",
    type=PATH,
    required=False,
    help="A new or empty folder; by default sonarfuse-demo.",
)
@click.option("--no-window", is_flag=True, help="Only write the files.")
@click.option("--survey", is_flag=True, help="The second sample: overlapping simulated lines.")
def demo(folder: Path | None, no_window: bool, survey: bool) -> None:
    """Copy the sample project, fuse it, report on it and open it."""
    from sonarfuse._base.processes import start_module
    from sonarfuse.operations.compiling import compiling_ahead, load_fusion_kernels

    folder = folder or Path("sonarfuse-demo" + "-survey" * survey)
    no_window = no_window or drawn_off_screen()
    missing = None if no_window else missing_for_window()
    with compiling_ahead():
        with progress_bar("Making the sample") as progress:
            if no_window or missing:
                load_fusion_kernels(trust="stated")
            project = sonarfuse.Project.demo(folder, survey=survey, progress=progress)
        if no_window or missing:
            _write_outputs(project, survey)
            print_all([Remark(missing)] if missing else [])
            return
    # Another process writes the files, so that the window waits for none of them.
    words = "demo", project.path.absolute(), "--no-window", *["--survey"] * survey
    with start_module("sonarfuse", *words) as writing:
        status = show_window([project.path])
    click.get_current_context().exit(status or writing.returncode)


def _write_outputs(project: "sonarfuse.Project", survey: bool) -> None:
    print(f"The sample project is in {project.path}.", flush=True)
    with progress_bar("Fusing") as progress:
        write_maps = project.survey if survey else project.fuse
        write_maps(project.path / "fused", progress=part(progress, 0, 0.5))
        summary = project.report(project.path / "report", progress=part(progress, 0.5, 1))
    print_all(report_lines(summary, project.path / "report"))
    print(f"Maps: {project.path / 'fused'}", flush=True)
