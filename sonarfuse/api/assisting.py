"""Training an assistant, and predicting a project's images with one."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sonarfuse._base.errors import InputError
from sonarfuse._base.files import make_folder
from sonarfuse._base.options import GisFormat
from sonarfuse._base.progress import Progress, steps
from sonarfuse.annotation.validity import Validity
from sonarfuse.assistant.file import save_assistant
from sonarfuse.formats.sonar_image import SonarImage
from sonarfuse.report.pictures import PICTURE_SIDE, Backdrop
from sonarfuse.report.predictions import score_text, write_places, write_prediction
from sonarfuse.store.folder import MANIFEST, Folder
from sonarfuse.store.images import check_spared, locate
from sonarfuse.store.layers import Layers
from sonarfuse.store.manifest import Image, Manifest
from sonarfuse.study.pipeline import Study
from sonarfuse.study.prediction import Prediction, Predictor
from sonarfuse.study.teaching import PlaceToPaint, most_needed, places_to_paint, train_on


def train_to_file(study: Study, seed: int, out: Path, progress: Progress) -> dict[str, Any]:
    if out.is_dir() or out.name == MANIFEST:
        raise InputError(f"{out} is a folder or a project's own file; name a new file.")
    check_spared(study.folder, study.manifest.all_images, [out])
    assistant = train_on(study, seed, progress)
    make_folder(out.parent)
    save_assistant(out, assistant)
    return {
        **asdict(assistant.score),
        "threshold": assistant.threshold,
        "untaught": list(assistant.untaught),
        "summary": score_text(assistant),
    }


def write_predictions(
    study: Study, out: Path, polygons: GisFormat, progress: Progress
) -> list[str]:
    """Returns the warnings."""
    folder, manifest, places = study.folder, study.manifest, []
    predictor, threshold = study.assistant(), study.settings.threshold
    for prediction, validity in _each(
        folder, manifest, predictor, study.images, threshold, progress
    ):
        image = prediction.image
        backdrop = Backdrop(SonarImage(locate(folder, image)), image, validity, PICTURE_SIDE)
        write_prediction(prediction, backdrop, out, polygons)
        places += places_to_paint(Layers(folder), manifest, prediction)
    write_places(out / "where_to_paint.csv", most_needed(places))
    theirs, ours = predictor.assistant.tile, study.settings.tile
    return [f"The maps have the assistant's tiles of {theirs} pixels, not {ours}."] * (
        theirs != ours
    )


def where_to_paint(folder: Folder, predictor: Predictor, progress: Progress) -> list[PlaceToPaint]:
    manifest = folder.read()
    predictions = _each(folder, manifest, predictor, manifest.images, None, progress)
    return most_needed(
        [
            place
            for found, _ in predictions
            for place in places_to_paint(Layers(folder), manifest, found)
        ]
    )


def _each(
    folder: Folder,
    manifest: Manifest,
    predictor: Predictor,
    images: Sequence[Image],
    threshold: float | None,
    progress: Progress,
) -> Iterator[tuple[Prediction, Validity]]:
    for image, step in steps(images, progress):
        validity = Layers(folder).validity(manifest, image)
        yield predictor.predict(folder, image, manifest.legend, validity, threshold, step), validity
