"""The whole job as one GeoPackage. It is for the client, so like the sheet it names no expert."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

from sonarfuse._base.version import __version__
from sonarfuse.export.gis.map_files import MapFiles
from sonarfuse.export.records.survey_words import SurveyWords
from sonarfuse.formats.vector.features import MAIN_LAYER
from sonarfuse.formats.write.geopackage import write_geopackage
from sonarfuse.formats.write.vector import FeatureLayer
from sonarfuse.maps.study import Study
from sonarfuse.store.details import TEXTS

SEDIMENTS = "sediments"


def write_job(
    layers: Mapping[str, FeatureLayer | None],
    study: Study,
    words: SurveyWords,
    day: date,
    files: MapFiles,
) -> None:
    """Write those layers that the job has, with all that the sheet says of it as metadata."""
    settings = {name: value for name, value in files.settings.items() if name != "experts"}
    texts = {
        **{name.upper(): getattr(study.manifest.details, name) for name in TEXTS},
        "TITLE": words.title,
        "DATE": day.isoformat(),
        "METHOD": words.method,
        "ACCURACY": " ".join(words.accuracy),
        "NOTICES": " ".join(words.notices),
        "CREDITS": words.credits,
        "SOFTWARE": f"SonarFuse {__version__}",
        MAIN_LAYER: SEDIMENTS if layers.get(SEDIMENTS) else "",
        **replace(files, settings=settings).tags,
    }
    write_geopackage(
        files.folder / f"{files.stem}.gpkg",
        {name: layer for name, layer in layers.items() if layer},
        {name: text for name, text in texts.items() if text},
    )
