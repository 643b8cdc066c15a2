"""Bringing an expert's pack up to date from a newer one.

Only the newer pack is read, so nothing can arrive that a pack would not hold. Every file that is
written is a new one, and counts only once the manifest is replaced.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from sonarfuse._base.disk.held_files import remove
from sonarfuse._base.errors import InputError, SonarFuseError, counted, listing
from sonarfuse._base.progress import Progress
from sonarfuse.operations.outcome import Outcome, after_change
from sonarfuse.operations.study.pack_legend import UpdatedLegend
from sonarfuse.store.folder import CALIBRATION, IMAGES, TRACKS, Folder
from sonarfuse.store.images import copied_with_belongings
from sonarfuse.store.kinds import with_lead_kinds
from sonarfuse.store.layers.ground_paint import with_survey_unfinished
from sonarfuse.store.layers.lineage import follows
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import EXCLUSION, GROUND, NO_DATA, Image, Pack


def update_pack(folder: Folder, source: Folder, progress: Progress) -> Outcome[list[str]]:
    """Take all that is the lead's from a newer pack, and return the names of the new images.

    An image that the newer pack lacks stays as it is, so that the lead need not send it again.
    """
    newer, new_names, warnings = source.read(), list[str](), list[str]()

    def change(pack: Manifest) -> Manifest:
        ours, theirs = _origins(folder, pack, source, newer)
        joined = UpdatedLegend.of(pack.legend, ours.legend, newer.legend, theirs.legend)
        pack = with_lead_kinds(_recoded(Layers(folder), pack, joined), newer.kinds)
        images = [_as_known(pack, newer, image) for image in newer.images]
        new_names.extend(x.name for x in images if x.id not in {old.id for old in pack.images})
        copies = copied_with_belongings(source, images, folder, progress, pack.all_images)
        pack = replace(
            _with_images(pack, copies).with_settings(tile=newer.settings.tile),
            legend=joined.legend,
            pack=replace(ours, legend=joined.as_packed, made=theirs.made),
            grab_samples=newer.grab_samples or pack.grab_samples,
            ground_grid=pack.ground_grid if pack.layers.get(GROUND) else newer.ground_grid,
        )
        pairs = list(zip(newer.images, copies, strict=True))
        if newer.ground_holder and newer.ground_grid == pack.ground_grid:
            pairs.append((newer.ground_holder, newer.ground_holder))
        for sent, holder in pairs:
            pack = _with_layers(folder, pack, holder, source, newer, sent, warnings)
        if own := [x.name for x in pack.legend.values if not joined.as_packed.named(x.name)]:
            warnings.append(f"The lead's legend lacks your {listing(own)}; ask them to add that.")
        has_grown = any(image.name in new_names for image in pack.survey_images)
        return with_survey_unfinished(folder, pack) if has_grown else pack

    with _leaving_no_copies(folder):
        folder.update(change)
    line = f"The pack is up to date, with {counted(len(new_names), 'new image')}."
    return after_change(folder, new_names, warnings).printing([line])


def _origins(folder: Folder, pack: Manifest, source: Folder, newer: Manifest) -> tuple[Pack, Pack]:
    """Return where both packs come from, and refuse two that do not belong together."""
    if pack.pack is None:
        raise InputError(f"{folder.path} is not a pack; only an expert's pack is updated.")
    if newer.pack is None or source.path == folder.path:
        raise InputError(f"{source.path} is not a newer pack; ask the lead to make you one.")
    if newer.pack.project != pack.pack.project:
        raise InputError(f"{source.path} is a pack of another project; open it by itself.")
    ours, theirs = (
        next(expert for expert in manifest.all_experts if expert.id == origin.expert)
        for manifest, origin in ((pack, pack.pack), (newer, newer.pack))
    )
    if ours.id != theirs.id and ours.name != theirs.name:
        raise InputError(f"{source.path} was made for another expert; ask for one of your own.")
    if newer.pack.made < pack.pack.made:
        raise InputError(f"{source.path} is the older pack; open it, and update it from this one.")
    return pack.pack, newer.pack


def _recoded(store: Layers, pack: Manifest, joined: UpdatedLegend) -> Manifest:
    """Move the expert's own labels to their new ids, in the replaced versions of layers too."""
    if not (moved := joined.moved):
        return pack
    table = joined.codes
    for holder in pack.holders:
        for owner in pack.layers.get(holder.id, {}).keys() - {EXCLUSION, NO_DATA}:
            store.check_unclaimed(pack, holder, owner)
            versions = store.versions(pack, holder, owner)
            pack = pack.with_layer_files(holder, owner, ())
            for version in versions:
                accepted = version.layer.suggestions
                for layer in (version.layer, accepted):
                    layer.apply(layer.recoded([(layer.box, None)], table))
                version.layer.accepted = accepted.chunks
                pack = store.write_version(pack, holder, owner, version)
    samples, assistant = (
        x and replace(x, entries=tuple(moved.get(entry, entry) for entry in x.entries))
        for x in (pack.grab_samples, pack.assistant)
    )
    rulings = tuple(replace(x, entry=x.entry and moved.get(x.entry, x.entry)) for x in pack.rulings)
    return replace(pack, grab_samples=samples, assistant=assistant, rulings=rulings)


def _as_known(pack: Manifest, newer: Manifest, image: Image) -> Image:
    """Return an image under its id in the pack, which differs if the expert added it too."""
    content, sent = (image.sha256, image.ground.shape), {x.id for x in newer.images}
    if known := next((x for x in pack.all_images if x.id == image.id), None):
        if (known.sha256, known.ground.shape) != content:
            raise InputError(f"'{image.name}' is another picture in the newer pack; ask the lead.")
        return image
    same = pack.find_image(image.name)
    is_same = same and same.id not in sent and (same.sha256, same.ground.shape) == content
    return replace(image, id=same.id) if same and is_same else image


def _with_images(pack: Manifest, arrived: list[Image]) -> Manifest:
    """Put the images in their places. One that stays behind gives up its name to a new one."""
    result = replace(pack, all_images=tuple(arrived))
    for image in (x for x in pack.all_images if x.id not in {new.id for new in arrived}):
        names = (f"{image.name} ({n})" if n > 1 else image.name for n in count(1))
        free = next(name for name in names if image.removed or not result.find_image(name))
        result = result.with_image(replace(image, name=free))
    by_id = {image.id: image for image in (*pack.all_images, *result.all_images)}
    return replace(pack, all_images=tuple(by_id.values()))


def _with_layers(
    folder: Folder,
    pack: Manifest,
    holder: Image,
    source: Folder,
    newer: Manifest,
    sent: Image,
    warnings: list[str],
) -> Manifest:
    """Take the lead's masks, and their copy of the expert's layer if it has all of the pack's."""
    assert pack.pack is not None
    assert newer.pack is not None
    store, expert = Layers(folder), pack.pack.expert
    for owner, sender in (NO_DATA, NO_DATA), (EXCLUSION, EXCLUSION), (expert, newer.pack.expert):
        theirs, ours = Layers(source).load(newer, sent, sender), store.load(pack, holder, owner)
        # With no save between them, the picks differ at most in the names of their kinds.
        same_picks = theirs.layer.picks == ours.layer.picks or theirs.lineage == ours.lineage
        is_same = same_picks and theirs.layer.has_pixels_of(ours.layer)
        if is_same and not follows(theirs.lineage, ours.lineage):
            continue
        if owner != expert or not ours.stamp or follows(theirs.lineage, ours.lineage):
            store.check_unclaimed(pack, holder, owner)
            pack = store.write_version(pack, holder, owner, theirs)
        elif not follows(ours.lineage, theirs.lineage):
            warnings.append(
                f"Your layer on {holder.name} was changed both here and in the newer pack. It "
                "stays as it is here, and the lead will be asked which to keep."
            )
    return pack


@contextmanager
def _leaving_no_copies(folder: Folder) -> Iterator[None]:
    """Remove the images, tracks and calibration that a failed change has copied."""

    def files() -> set[Path]:
        return {x for part in (IMAGES, TRACKS, CALIBRATION) for x in (folder.path / part).glob("*")}

    manifest, before = folder.read(), files()
    try:
        yield
    except BaseException:
        with suppress(OSError, SonarFuseError):
            for file in files() - before if folder.read() == manifest else ():
                remove(file)
        raise
