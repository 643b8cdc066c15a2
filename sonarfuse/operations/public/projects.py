"""Operations that make, inspect and mend a project."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from sonarfuse._base.errors import InputError, SonarFuseError, counted, listing
from sonarfuse._base.progress import Progress, silent, tracked
from sonarfuse.operations.declaration import AsCommand, Flag
from sonarfuse.operations.outcome import Outcome, Printed, after_change
from sonarfuse.operations.parameters import PathLike, Paths, indented, paths
from sonarfuse.operations.public.ground_truth import samples_line

if TYPE_CHECKING:
    from sonarfuse.store.folder import Folder
    from sonarfuse.store.manifest import Manifest


def opened(path: PathLike) -> "Folder":
    """Return a project's folder, or refuse one that cannot be read."""
    from sonarfuse.store.folder import Folder

    folder = Folder(Path(path))
    folder.read()
    return folder


@AsCommand("Reading images")
def new(
    path: Annotated[PathLike, Flag("PROJECT", argument=True)],
    images: Annotated[Paths, Flag("IMAGE...", argument=True)] = (),
    *,
    classes: Annotated[Sequence[str] | None, Flag("A,B,C")] = None,
    legend: Annotated[PathLike | None, Flag("NAME_OR_FILE", parse=str)] = None,
    progress: Progress = silent,
) -> Outcome[Path]:
    """Make a project.

    Parameters
    ----------
    path : path
        A folder that holds no project yet.
    images : path or list of paths, optional
        Images and side-scan recordings, or folders of them.
    classes : list of str, optional
        The names of the classes. By default, the seven of the paper.
    legend : str or path, optional
        In the place of `classes`: "paper", "folk5", "folk7", "folk16" or "eunis", a table
        of classes, or another project.

    Returns
    -------
    Project
        The new project.

    Examples
    --------
    >>> Project.new("survey", classes=["sand", "rock"]).info()["classes"]
    ['sand', 'rock']
    >>> Project.new("habitats", legend="eunis").info()["classes"][:2]
    ['coarse sediment', 'sand and muddy sand']
    """
    from sonarfuse.operations.images.adding import create_project
    from sonarfuse.operations.images.additions import AddOptions
    from sonarfuse.operations.labels.legends import new_legend
    from sonarfuse.store.folder import Folder

    folder, chosen = (
        Folder(Path(path)),
        new_legend(classes, None if legend is None else str(legend)),
    )
    made = create_project(folder, chosen, paths(images), AddOptions(), progress)
    line = f"Made {folder.path} with {counted(len(folder.read().images), 'image')}."
    return Outcome(folder.path, made.warnings, [line])


@AsCommand()
def remove(
    folder: "Folder", *, image: str | None = None, expert: str | None = None
) -> Outcome[None]:
    """Take an image or an expert out of the project. No file is deleted.

    An image gets its layers back when it is added again. Project > Restore in the window brings
    back either.

    Parameters
    ----------
    image : str, optional
        The image to remove.
    expert : str, optional
        Or the expert to remove.

    Examples
    --------
    >>> project = Project.demo("demo")
    >>> project.remove(expert="simulated-3")
    >>> project.info()["experts"]
    ['simulated-1', 'simulated-2']
    """

    def change(manifest: "Manifest") -> "Manifest":
        if image is not None and expert is None:
            return manifest.changing_image(manifest.image(image).id, removed=True)
        if expert is not None and image is None:
            return manifest.changing_expert(manifest.expert(expert).id, removed=True)
        raise InputError("Name either an image or an expert to remove.")

    change(folder.read())  # a mistake is refused before a lock file is made
    folder.update(change)
    if image is None:
        line = f"Removed {expert}. In the window, Project > Restore brings their layers back."
    else:
        line = f"Removed {image}. Its layers come back if you add it again."
    return after_change(folder, None).printing([line])


@AsCommand(as_json=indented)
def info(folder: "Folder") -> Outcome[dict[str, Any]]:
    """List a project's contents and each expert's coverage.

    Returns
    -------
    dict
        The classes, experts, images, coverage and settings, as ``info --json`` prints them.

    Examples
    --------
    >>> Project.new("survey").info()["settings"]["tile"]
    32
    """
    from sonarfuse.operations.inventory import describe

    described = describe(folder)
    return described.printing(_contents_lines(described.value))


def _contents_lines(contents: dict[str, Any]) -> Iterator[Printed]:
    from sonarfuse.analysis.coverage import Coverage
    from sonarfuse.operations.images.line_facts import printed_lines

    experts = contents["experts"]
    yield f"Classes: {', '.join(contents['classes'])}"
    if contents["compounds"]:
        yield f"Labels of several classes: {', '.join(contents['compounds'])}"
    yield f"Experts: {', '.join(experts) or 'none yet'}"
    if contents["simulated"]:
        yield f"Simulated, not people: {', '.join(contents['simulated'])}"
    if contents["samples"]:
        yield samples_line(contents["samples"])
    if ruled := [x for x in contents["contact_rulings"] if x["contact"]]:
        yield f"Contacts that are ruled on: {len(ruled):,}"
    if changed := [x["contact"] for x in ruled if x["changed"]]:
        yield f"Their picks have changed since the ruling: {listing(changed)}"
    if picks := contents["picks"]:
        yield "Picks: " + ", ".join(f"{x['count']:,} by {name}" for name, x in picks.items())
        yield f"Kinds of contact: {', '.join(contents['kinds'])}"
    if n_picks := sum(x["not_placed"] for x in picks.values()):
        yield f"Picks that make no contacts, since their image is not placed: {n_picks:,}"
    settings = contents["settings"]
    method = "{model}, {rule}, {criterion}, {trust} trust, tiles of {tile} px".format(**settings)
    cell = f"{settings['cell']:g} m" if settings["cell"] else "the default size"
    yield f"Settings: {method}, cells of {cell}\n"
    rows = [["Image", "Pixels", *experts]]
    for image in contents["images"]:
        searchers = {name for name, own in picks.items() if image["name"] in own["searched"]}
        cells = (
            str(Coverage(x["coverage"], x["done"], x["assisted"], searched=name in searchers))
            if (x := image["layers"].get(name))
            else "-"
            for name in experts
        )
        rows.append([image["name"], f"{image['cols']} x {image['rows']}", *cells])
    yield rows
    yield from printed_lines(contents["images"])
    for image in contents["images"]:
        if offsets := image["offsets_not_applied"]:
            yield f"Recorded in {image['name']}, and not applied: {', '.join(offsets)}"


@AsCommand("Checking", fails_if_any=True)
def check(folder: "Folder", *, progress: Progress = silent) -> Outcome[list[str]]:
    """Look for missing, changed and damaged files. It reads every one.

    Returns
    -------
    list of str
        A sentence for each such file.

    Examples
    --------
    >>> Project.demo("demo").check()
    []
    """
    from sonarfuse.learn.assistant.in_project import kept_assistant
    from sonarfuse.store.calibration.terms import read_terms
    from sonarfuse.store.images import locate
    from sonarfuse.store.layers.saved import Layers
    from sonarfuse.store.records import Extent
    from sonarfuse.store.tracks import read_navigation

    manifest, found = folder.read(), []

    @contextmanager
    def noting_faults() -> Iterator[None]:
        try:
            yield
        except SonarFuseError as error:
            found.append(str(error))

    for image in tracked((*manifest.images, *manifest.extents), progress):
        for picture in () if isinstance(image, Extent) else (image, *image.backdrops):
            with noting_faults():
                locate(folder, picture, trust_time=False)
        if image.track:
            with noting_faults():
                read_navigation(folder, image)
        with noting_faults():
            read_terms(folder, image)
        for owner in manifest.layers.get(image.id, {}):
            with noting_faults():
                Layers(folder).load(manifest, image, owner).layer.codes_used()  # unpacks them all
    with noting_faults():
        kept_assistant(folder, manifest)
    return Outcome(found, printed=found or ["Every image and layer is whole."])


@AsCommand("Checking")
def restore(folder: "Folder", *, progress: Progress = silent) -> Outcome[list[str]]:
    """Give each damaged layer its previous version. The damaged file is kept.

    Returns
    -------
    list of str
        A phrase for each layer that was restored.

    Examples
    --------
    >>> Project.demo("demo").restore()
    []
    """
    from sonarfuse.operations.recovery import damaged_layers, restore_layers

    damaged = damaged_layers(folder, progress).value
    restored = restore_layers(folder, [layer for layer in damaged if layer.recoverable])
    lost = [f"There is no earlier version of {x.title}." for x in damaged if not x.recoverable]
    lines = [f"Restored {title}." for title in restored.value] or ["No layer was restored."]
    return Outcome(restored.value, [*lost, *restored.warnings], lines)
