"""Operations that bring an expert's labels in and take them out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from sonarfuse._base.errors import InputError, StorageError, counted, listing
from sonarfuse._base.progress import Progress, silent, tracked
from sonarfuse.operations.declaration import AsCommand, Flag
from sonarfuse.operations.outcome import Outcome, after_change
from sonarfuse.operations.parameters import (
    ColumnName,
    InFiles,
    OutFolder,
    PathLike,
    ValueMap,
    paths,
)

if TYPE_CHECKING:
    from sonarfuse._base.arrays import Bytes
    from sonarfuse.store.folder import Folder
    from sonarfuse.store.manifest import Manifest


@AsCommand("Reading labels")
def import_(
    folder: "Folder",
    files: InFiles,
    *,
    expert: str,
    image: str | None = None,
    survey: bool = False,
    certainty: Annotated[PathLike | None, Flag("LEVEL_OR_MASK", parse=str)] = None,
    map: ValueMap = None,
    field: ColumnName = None,
    certainty_field: ColumnName = None,
    layer: str | None = None,
    replace: bool = False,
    progress: Progress = silent,
) -> Outcome[list[str]]:
    """Make an expert's layers from another tool's labels.

    Parameters
    ----------
    files : path or list of paths
        Masks, GIS polygons, labelme or COCO files, or folders of them.
    expert : str
        The expert's name, which may be new to the project.
    image : str, optional
        The image that they are for. By default the files' names say.
    survey : bool
        Put polygons or georeferenced masks on the survey, as the expert's ground layer. Of several
        files, a later one covers an earlier one.
    certainty : str or path, optional
        "sure", "moderate" or "unsure" for all, or a mask of 1 to 3. By default as in the files, or
        else sure.
    map : dict, optional
        A class, or None, for values of the files. Polygons with no column of classes have
        their file's name, without its suffix, as their one value.
    field : str, optional
        The column of classes in a GIS file, by default "class", or in a raster's attribute table.
    certainty_field : str, optional
        A GIS file's column of certainty. By default "certainty", if it is there.
    layer : str, optional
        One of a GIS file's layers.
    replace : bool
        Replace paint that the expert already has, which is kept for `revert`. Their picks stay.

    Returns
    -------
    list of str
        The names of the images that got a layer.

    Examples
    --------
    >>> project = Project.demo("demo")
    >>> _ = project.export(expert="simulated-1", out="masks")
    >>> project.import_("masks/simulated-scene_labels.tif", expert="simulated-4")
    ['simulated-scene']
    """
    from sonarfuse.formats.labels.file_labels import chosen_entries
    from sonarfuse.operations.labels.importing import level_or_mask, store_labels, warnings_of
    from sonarfuse.operations.labels.label_files import ReadOptions, read_labels

    manifest, (level, mask) = folder.read(), level_or_mask(certainty)
    target = None if image is None else manifest.image(image)
    chosen = chosen_entries(map or {}, manifest.legend, compounds=True)
    options = ReadOptions(
        target,
        level,
        mask,
        field=field,
        certainty_field=certainty_field,
        layer=layer,
        mapped=chosen,
        survey=bool(survey),
    )
    readings = read_labels(folder, manifest, paths(files), options, progress)
    stored = store_labels(folder, expert, readings, chosen, level, replace)
    names = [labelled.name for labelled in stored.value]
    line = f"Imported {counted(len(names), 'layer')} of {expert}: {listing(names)}."
    return Outcome(names, [*warnings_of(readings, chosen), *stored.warnings], [line])


@AsCommand()
def revert(
    folder: "Folder",
    *,
    expert: str,
    image: str | None = None,
    survey: bool = False,
    to: int | None = None,
) -> Outcome[None]:
    """Bring back the layer that an import, a load of picks or a merge replaced.

    Doing so again undoes that.

    Parameters
    ----------
    expert : str
        The expert's name.
    image : str, optional
        The image's name.
    survey : bool
        Their ground layer, in place of an image's.
    to : int, optional
        An older version instead, where 1 is the first.

    Examples
    --------
    >>> project = Project.demo("demo")
    >>> whose = {"expert": "simulated-1", "image": "simulated-scene"}
    >>> before, _ = project.layer(**whose)
    >>> _ = project.export(expert="simulated-2", out="masks")
    >>> _ = project.import_("masks/simulated-scene_labels.tif", replace=True, **whose)
    >>> project.revert(**whose)
    >>> np.array_equal(project.layer(**whose)[0], before)
    True
    """
    from sonarfuse.store.kinds import with_kinds
    from sonarfuse.store.layers.ground_layer import ground_holder
    from sonarfuse.store.layers.saved import Layers

    if bool(survey) == (image is not None):
        raise InputError("Name an image or the survey, but not both.")
    store, warnings = Layers(folder), list[str]()

    def change(manifest: "Manifest") -> "Manifest":
        painter = manifest.expert(expert)
        painted = ground_holder(folder, manifest) if image is None else manifest.image(image)
        if (before := store.predecessor(manifest, painted, painter.id, to)) is None:
            which = f"layer of {painter.name} on {painted.name}"
            raise InputError(
                f"No import or merge has replaced a sound {which}, so there is nothing to go "
                "back to."
                if to is None
                else f"The {which} has no sound earlier version {to}; those kept are: "
                f"{listing(store.predecessor_times(manifest, painted, painter.id))}."
            )
        store.check_unclaimed(manifest, painted, painter.id)
        now, picks = store.newest_sound(manifest, painted, painter.id), before.layer.picks
        if now and now.layer.picks != picks and not now.layer.has_pixels_of(before.layer):
            warnings.append(
                f"The picks went back with the paint: {painter.name} now has "
                f"{counted(len(picks.table), 'pick')} there, and had {len(now.layer.picks.table)}."
            )
        manifest = with_kinds(manifest, sorted(picks.kinds))
        # As a new revision, so that a later submission of it does not seem an older one.
        return store.write_successor(manifest, painted, painter.id, before.layer)

    folder.update(change)
    undo = "Run this again" if to is None else "Run this without --to"
    line = (
        f"Brought back the other layer of {expert} on {image or 'the survey'}. {undo} to undo that."
    )
    return after_change(folder, None, warnings).printing([line])


@AsCommand("Deleting")
def prune(folder: "Folder", *, progress: Progress = silent) -> Outcome[int]:
    """Delete the layers that imports and merges replaced, and old logos. `revert` cannot undo this.

    Returns
    -------
    int
        How many versions were deleted.

    Examples
    --------
    >>> project = Project.demo("demo")
    >>> _ = project.export(expert="simulated-2", out="masks")
    >>> _ = project.import_("masks", expert="simulated-1", replace=True)
    >>> project.prune()
    2
    """
    from sonarfuse.store.layers.saved import Layers
    from sonarfuse.store.logo import replaced_logos

    store, dropped, warnings = Layers(folder), set[str](), list[str]()

    def change(manifest: "Manifest") -> "Manifest":
        for image in tracked(manifest.holders, progress):
            for owner, files in manifest.layers.get(image.id, {}).items():
                if len(files) < 2:
                    continue
                try:
                    store.load(manifest, image, owner)
                except StorageError:
                    which = f"{manifest.owner_name(owner)} on {image.name}"
                    warnings.append(f"Kept every version of {which}, since it cannot be read.")
                else:
                    dropped.update(files[:-1])
                    manifest = manifest.with_layer_files(image, owner, files[-1:])
        return manifest

    # The manifest goes first, so that it never lists a file that is gone.
    store.delete_unlisted(manifest := folder.update(change), dropped)
    for logo in (logos := replaced_logos(folder, manifest.details.logo)):
        logo.unlink(missing_ok=True)
    also = f" and {counted(len(logos), 'replaced logo')}" if logos else ""
    line = f"Deleted {counted(len(dropped), 'replaced layer')}{also}."
    return after_change(folder, len(dropped), warnings).printing([line])


def count_replaced(manifest: "Manifest") -> int:
    """Count the replaced versions of all layers."""
    return sum(len(files[1:]) for owners in manifest.layers.values() for files in owners.values())


@AsCommand("Exporting")
def export(
    folder: "Folder",
    *,
    expert: str,
    out: OutFolder,
    survey: bool = False,
    progress: Progress = silent,
) -> Outcome[list[Path]]:
    """Write an expert's layers as TIFF masks. `import_` reads them back whole.

    Parameters
    ----------
    expert : str
        The expert's name.
    out : path
        The folder to write to, one for each expert. Their earlier masks there are replaced, but no
        file that you made or changed is lost.
    survey : bool
        Write only their ground layer. By default it comes with their images' layers.

    Returns
    -------
    list of Path
        The files that were written.

    Examples
    --------
    >>> files = Project.demo("demo").export(expert="simulated-1", out="masks")
    >>> Path("masks/simulated-scene_labels.tif") in files
    True
    """
    from sonarfuse._base.names import file_stem
    from sonarfuse.formats.labels import masks
    from sonarfuse.operations.results.results_folder import results_folder, stage_of
    from sonarfuse.operations.study.packing import painted_by
    from sonarfuse.store.layers.saved import Layers
    from sonarfuse.store.records import GROUND, SURVEY

    manifest, store, out = folder.read(), Layers(folder), Path(out)
    painter = manifest.expert(expert)
    images = [x for x in painted_by(manifest, painter) if manifest.is_painted(x, painter.id)]
    images = [x for x in images if x.id == GROUND or not survey]
    images = [
        x for x in images if x.id != GROUND or store.load(manifest, x, painter.id).layer.chunks
    ]
    if not images:
        where = " on the survey" * bool(survey)
        raise InputError(f"{painter.name} has no paint{where}; paint or import some first.")
    with results_folder(folder, out, "export", images) as results:
        if others := results.left_made_from - {painter.name}:  # an import would take all as one's
            raise InputError(
                f"{out} holds masks by {listing(sorted(others))}, which would mix with those by "
                f"{painter.name}; give each expert a folder."
            )
        for image in tracked(images, progress):
            layer, stem = store.load(manifest, image, painter.id).layer, file_stem(image.name)
            stage = stage_of(results.stage, image)
            if image.id == GROUND:
                stem = file_stem(image.name) if manifest.find_image(SURVEY) else SURVEY
                masks.write_ground_masks(stage, stem, layer, manifest.legend, image.ground)
            else:
                masks.write_masks(stage, stem, layer, manifest.legend, image.ground)
            results.note(image, painter.name)
        masks.write_legend(results.stage, manifest.legend)
    return Outcome(results.written, results.warnings, map(str, results.written))


def layer(folder: "Folder", expert: str, image: str) -> Outcome[tuple["Bytes", "Bytes"]]:
    """Read a layer as it was painted, also on no-data and under the exclusion mask.

    A label of several classes is 0 here, with a warning.

    Parameters
    ----------
    expert, image : str
        Whose layer, and on which image.

    Returns
    -------
    labels, certainty : arrays of shape (rows, cols)
        As `fuse_labels` takes them.

    Examples
    --------
    >>> labels, certainty = Project.demo("demo").layer("simulated-1", "simulated-scene")
    >>> labels.shape, int(certainty.max())
    ((960, 1280), 3)
    """
    from sonarfuse.labels.legend import LEVEL_OF_CODE
    from sonarfuse.store.layers.saved import Layers

    manifest = folder.read()
    owner, classes = manifest.expert(expert).id, manifest.legend.class_of_code
    codes = Layers(folder).load(manifest, manifest.image(image), owner).layer.read()
    compounds = manifest.legend.compounds
    lost = [x.name for x in compounds if ((codes >= x.codes.start) & (codes < x.codes.stop)).any()]
    warning = f"Pixels labelled {listing(lost)} have no one class, and are 0 in these arrays."
    arrays = classes[codes], (LEVEL_OF_CODE * (classes > 0))[codes]
    return Outcome(arrays, [warning] * bool(lost))
