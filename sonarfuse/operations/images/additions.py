"""Reading the files that are to be added, and deciding what each is to the project."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from sonarfuse._base.arrays import Array
from sonarfuse._base.cores import parallel_stream
from sonarfuse._base.disk.files import staging
from sonarfuse._base.disk.path_encoding import readable
from sonarfuse._base.errors import Caution, InputError, Remedy
from sonarfuse._base.progress import Progress, never_falling, part, steps
from sonarfuse.formats.raster.image_reading import ImageChoices
from sonarfuse.formats.sidescan.readers import is_recording, main_file
from sonarfuse.formats.sidescan.waterfall import WaterfallOptions
from sonarfuse.geo.crs import named_crs
from sonarfuse.operations.images import backdrops
from sonarfuse.operations.images.headings import with_best_headings
from sonarfuse.operations.images.image_files import image_files
from sonarfuse.operations.images.recordings import (
    NewLine,
    layers_left_behind,
    older_copies,
    read_line,
    removed_frozen_line,
    with_ping_spacing,
)
from sonarfuse.store.calibration.echoes import EchoWatcher
from sonarfuse.store.copies import original_of
from sonarfuse.store.folder import Folder
from sonarfuse.store.images import (
    NewImage,
    as_added_again,
    copy_into_project,
    has_content_of,
    move_into_project,
    read_new_image,
    relocated,
)
from sonarfuse.store.layers.ground_layer import with_finer_ground
from sonarfuse.store.layers.ground_paint import with_survey_unfinished
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import NO_DATA, Image
from sonarfuse.store.tracks import write_navigation


@dataclass(frozen=True)
class AddOptions:
    name: str | None = None
    pixel_size: Sequence[float] | None = None
    waterfall: WaterfallOptions = field(default_factory=WaterfallOptions)
    choices: ImageChoices = field(default_factory=ImageChoices)
    choices_by_file: Mapping[Path, ImageChoices] = field(default_factory=dict)  # in their place


@dataclass
class Additions:
    """Images that have been read and found sound, and are ready to enter a manifest."""

    folder: Folder
    new: list[NewImage] = field(default_factory=list)
    files: dict[str, Path] = field(default_factory=dict)  # by id, to take into the project
    waterfalls: set[Path] = field(default_factory=set)  # those of them that were made here
    navigation: list[Array] = field(default_factory=list)
    changed: list[Image] = field(default_factory=list)
    noted: list[Image] = field(default_factory=list)  # older lines, now with their recording
    depths: dict[Path, Image] = field(default_factory=dict)  # to lie under the images
    warnings: list[Caution] = field(default_factory=list)

    @property
    def images(self) -> list[Image]:
        return [*self.changed, *(image.record for image in self.new)]

    def into(self, manifest: Manifest) -> Manifest:
        joining = {x.id for x in self.images} - {x.id for x in manifest.all_images}
        for image in (*self.noted, *self.images):
            manifest = manifest.with_image(image)
        last_user = {self.files.get(image.id): image for image in self.images}
        for image in self.images:
            if file := self.files.get(image.id):
                is_spare = file in self.waterfalls and last_user[file] is image
                take = move_into_project if is_spare else copy_into_project
                manifest = manifest.with_image(take(self.folder, image, file))
        for navigation in self.navigation:
            write_navigation(self.folder, navigation)
        for new in self.new:
            if new.no_data.chunks or manifest.layer_files(new.record, NO_DATA):
                manifest = Layers(self.folder).write_successor(
                    manifest, new.record, NO_DATA, new.no_data
                )
        manifest, notes = with_best_headings(self.folder, manifest, {x.id for x in self.images})
        manifest, too_fine = with_finer_ground(self.folder, manifest)
        self.warnings += [*notes, *too_fine]
        if any(image.id in joining for image in manifest.survey_images):
            manifest = with_survey_unfinished(self.folder, manifest)
        for file, grid in self.depths.items():
            try:
                manifest = backdrops.with_shared_backdrop(self.folder, manifest, grid, file)
                outcome = "so it is a backdrop under the images, as shaded relief."
            except InputError as error:
                outcome = f"and was left out. {error}"
            self.warnings.append(
                f"{file.name} holds depths, {outcome} If it is sonar, rename it and add it again."
            )
        return backdrops.with_inherited_backdrops(self.folder, manifest, joining)


@contextmanager
def prepared_additions(
    folder: Folder,
    manifest: Manifest,
    paths: Sequence[Path],
    options: AddOptions,
    progress: Progress,
) -> Iterator[Additions]:
    """Read the files, and keep the recordings' waterfalls in a hidden folder during the block."""
    files, named = image_files(paths), set(map(main_file, paths))
    if options.name is not None and len(files) != 1:
        raise InputError(f"One name cannot serve {len(files)} images; add them one at a time.")
    if not any(map(is_recording, files)) and (
        options.waterfall.frequency is not None or options.waterfall.slant_correction
    ):
        raise InputError("Frequency and slant range apply to recordings only; leave them out.")
    if files and all(map(is_recording, files)) and options.choices.band is not None:
        raise InputError("A recording has frequencies, not bands; choose one of those.")
    additions, known = Additions(folder), manifest.all_images
    depths = {file for file in files if backdrops.holds_depths(file, options.name or file.stem)}
    has_sonar = manifest.images or len(depths) < len(files)

    def name_of(file: Path) -> str:
        return readable(file.stem) if options.name is None else options.name

    def read_waterfall(file: Path, picture: Path, line: NewLine, step: Progress) -> NewImage:
        # Its gaps are marked, and a black water column is no background.
        no_data = _choices_for(file, None, options).no_data
        choices = ImageChoices(no_data="none" if no_data is None else no_data)
        watcher = EchoWatcher if line.track and options.waterfall.normalise_gain else None
        return read_new_image(folder, picture, name_of(file), step, choices, watcher)

    def read_ahead(number: int, step: Progress) -> tuple[NewLine, NewImage] | None:
        if (picture := waterfalls.get(number)) is None:
            return None
        crs = _choices_for(file := files[number], None, options).crs
        line = read_line(file, options.waterfall, crs and named_crs(crs), part(step, 0, 0.3))
        line.write(picture, known, part(step, 0.3, 0.8))
        return line, read_waterfall(file, picture, line, part(step, 0.8, 1))

    progress = never_falling(progress)
    with ExitStack() as held:
        waterfalls = dict[int, Path]()
        if recordings := [n for n, file in enumerate(files) if is_recording(file)]:
            scratch = held.enter_context(staging(folder.path))  # so that a line is written once
            waterfalls = {number: scratch / f"{number}.tif" for number in recordings}
        additions.waterfalls = set(waterfalls.values())
        lines = parallel_stream(read_ahead, range(len(files)), progress)
        held.enter_context(closing(lines))
        for number, (file, step) in enumerate(steps(files, progress)):
            picture, size, track, notes = file, options.pixel_size, None, list[Caution]()
            if ahead := next(lines):
                (line, image), picture = ahead, waterfalls[number]
                track, notes, size = line.track, line.warnings, size or line.waterfall.pixel_size
                for older in older_copies(folder, manifest.all_images, track) if track else []:
                    manifest = manifest.with_image(older)
                    additions.noted.append(older)
                if track and (found := removed_frozen_line(folder, manifest.all_images, track)):
                    picture, track = found
                    image = read_waterfall(file, picture, line, step)
            else:
                choices = _choices_for(file, manifest.find_image(name_of(file)), options)
                image = read_new_image(folder, file, name_of(file), step, choices)
            image = as_added_again(manifest, image)
            record = replace(
                image.record,
                track=track and track.track,
                calibrated=options.waterfall.normalise_gain,
            )
            original = original_of(record, manifest.images)
            lost = [new for old in manifest.images if (new := relocated(folder, old, picture))]
            namesake = manifest.find_image(image.record.name)
            is_same = namesake and namesake.sha256 == image.record.sha256
            is_chosen = file in options.choices_by_file or options.choices != ImageChoices()
            if lost:
                additions.changed += lost
                notes = [f"{file} is the lost image '{lost[0].name}', found again."]
            elif namesake and is_same and is_chosen and picture == file:
                record = _read_anew(namesake, image.record)
                additions.new.append(NewImage(record, image.no_data))
                notes = [f"{file} was in the project, and is now read as chosen; its labels stay."]
                notes += image.warnings
            elif file not in named and (twin := namesake if is_same else original):
                notes = [f"{file} is already in the project as '{twin.name}', so it was skipped."]
            elif has_sonar and file in depths and record.is_placed:
                additions.depths[file] = replace(image.record, relief=True)
                notes += image.warnings
            else:
                record = with_pixel_size(record, size)
                if track and options.pixel_size is None:
                    record = with_ping_spacing(record, track.navigation, unit=track.unit)
                if original:
                    notes.append(
                        f"{file} is the same recording as '{original.name}', so the survey counts "
                        "the two as one look."
                    )
                notes += layers_left_behind(file, manifest, record)
                additions.navigation += [track.navigation] if track else []
                manifest = manifest.with_image(record, file)
                additions.new.append(NewImage(record, image.no_data))
                notes += image.warnings
            if picture != file or manifest.pack:  # a pack holds all its images
                additions.files.update({x.id: picture for x in lost or [image.record]})
            additions.warnings += notes
        yield additions


def _choices_for(file: Path, namesake: Image | None, options: AddOptions) -> ImageChoices:
    """Return the choices for a file. One that is added again keeps those that are not given."""
    if file in options.choices_by_file:
        return options.choices_by_file[file]
    if namesake and namesake.reading and file.is_file() and has_content_of(namesake, file):
        return options.choices.after(namesake.reading.choices)
    return options.choices


def _read_anew(known: Image, fresh: Image) -> Image:
    """Return a project's image with the bands and no-data of a fresh reading, and any new CRS."""
    if fresh.ground.shape != known.ground.shape:
        raise InputError(
            f"That band is not of the size of '{known.name}'",
            Remedy("add it under another name", "name"),
        )
    ground = known.ground
    if fresh.ground.crs:
        transform = (ground if any(known.shift) else fresh.ground).transform  # it holds any shift
        ground = replace(ground, transform=transform, crs=fresh.ground.crs, pixel_size=None)
    return replace(known, ground=ground, stretch=fresh.stretch, reading=fresh.reading)


def with_pixel_size(image: Image, size: Sequence[float] | None) -> Image:
    """Return the image with pixels of ``size`` metres across and along track."""
    if image.ground.crs is not None and size is not None:
        raise InputError(
            f"{image.name} is georeferenced, so its pixel size is known; leave that out."
        )
    try:
        across, along = (0, 0) if size is None else map(float, size)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"A pixel size is two numbers of metres, not {size!r}.") from error
    ground = replace(image.ground, pixel_size=None if size is None else (across, along))
    if size is not None and not all(1e-6 <= side <= 1e5 for side in (across, along)):
        raise InputError(
            f"A pixel of {across:g} × {along:g} m is no sonar's; give sizes in metres, "
            "from 0.000001 to 100000."
        )
    return replace(image, ground=ground)
