"""What kind of file a would-be raster is, and what to tell the user if it cannot be read."""

import re
from contextlib import suppress
from pathlib import Path

from sonarfuse._base.errors import InputError

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
GRID_SUFFIXES = (".asc", ".img", ".nc", ".grd", ".bag")
SUFFIXES = (*PICTURE_SUFFIXES, *GRID_SUFFIXES)
HDF5_START, BYTE_ORDER_MARK = b"\x89HDF\r\n\x1a\n", b"\xef\xbb\xbf"

# The only drivers that GDAL may use, since formats such as VRT can name other files and addresses.
_STARTS = {
    "GTiff": rb"II[*+]\0|MM\0[*+]",
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "BMP": rb"BM",
    "AAIGrid": rb"(?i)(\xef\xbb\xbf)?(ncols|nrows|[xy]llc(orner|enter)|cellsize)\s",
    "HFA": rb"EHFA_HEADER_TAG\0",
    "netCDF": rb"CDF[\1\2\5]|\x89HDF\r\n",
}
_OTHER_STARTS = {
    "a GIF": rb"GIF8",
    "a WebP image": rb"(?s)RIFF....WEBP",
    "a JPEG 2000 image": rb"\0\0\0\x0cjP|\xff\x4f\xff\x51",
    "a MrSID image": rb"msid",
    "a Surfer grid": rb"DSAA|DSBB|DSRB",
    "a PDF": rb"%PDF",
    "a GeoPackage or other database": rb"SQLite format",
    "a VRT, which refers to data in other files": rb"(?s).*<VRTDataset",
}
_RAW_SUFFIXES = {
    "Lowrance SLG": ".slg",
    "Garmin": ".rsd",
    "Klein": ".sdf .sdfx",
    "Kongsberg": ".all .kmall .wcd .kmwcd",
    "Teledyne Reson": ".s7k",
    "Imagenex": ".81s .83p .837 .872",
    "Marine Sonic": ".mst .sds",
    "DeepVision": ".dvs",
    "HYPACK": ".hsx",
    "SonarWiz": ".csf",
    "SWATHplus": ".sxr .sxi .sxp",
    "Cerulean": ".svlog",
    "Generic Sensor Format": ".gsf",
    "SEG-Y": ".sgy .segy",
}


def driver_for(path: Path) -> str:
    """Return the GDAL driver for a file by its first bytes, or refuse it by saying what it is."""
    start = first_bytes(path)
    if driver := next((name for name, mark in _STARTS.items() if re.match(mark, start)), None):
        return "BAG" if start.startswith(HDF5_START) and _is_bag(path) else driver
    refuse_raw_recording(path)
    if not start:
        raise InputError(f"{path} is empty, so it is damaged or was not copied; copy it again.")
    if start.startswith((b"PK\3\4", b"\x1f\x8b")):
        raise InputError(f"{path} is an archive; unpack it, and use the image inside.")
    kind = next((f"{k}, " for k, mark in _OTHER_STARTS.items() if re.match(mark, start)), "")
    raise InputError(
        f"{path} is {kind}not a PNG, JPEG, BMP or TIFF image, nor an ESRI ASCII, Erdas, netCDF or "
        "BAG grid; export it as a GeoTIFF."
    )


def is_raster(path: Path) -> bool:
    """Say whether a file starts as a raster that can be read."""
    with suppress(InputError):
        return bool(driver_for(path))
    return False


def raw_recording_kind(path: Path) -> str | None:
    """Return the maker or format of a sonar's raw file, if the path names one with no reader."""
    suffix = path.suffix.lower()
    return next((kind for kind, known in _RAW_SUFFIXES.items() if suffix in known.split()), None)


def refuse_raw_recording(path: Path) -> None:
    """Refuse a sonar's raw file, with advice on what to add instead."""
    if kind := raw_recording_kind(path):
        from sonarfuse.formats.sidescan.readers import FORMAT_NAMES  # which loads every reader

        raise InputError(
            f"{path} is a sonar's raw recording ({kind}), but SonarFuse reads only "
            f"{FORMAT_NAMES}; export it as XTF or as a GeoTIFF mosaic, and add that."
        )


def first_bytes(path: Path) -> bytes:
    """Return the start of a file, or refuse with the reason why it cannot be read."""
    try:
        if not path.is_file():
            raise InputError(f"There is no file {path}; check its name and folder.")
        with path.open("rb") as file:
            return file.read(1024)
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}); check your access.") from error


def _is_bag(path: Path) -> bool:
    import h5py

    with suppress(Exception), h5py.File(path, "r", locking=False) as file:  # GDAL reports damage
        return "BAG_root" in list(file)
    return False
