"""Operations that change nothing but the manifest. Each takes one, and returns the changed one.

The window shows such a change at once, and repeats it later on what is then on disk. So it passes
records where a script passes names: a record is found by its id, even after a rename.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from msgspec.structs import replace

from sonarfuse._base import options
from sonarfuse._base.errors import InputError, listing
from sonarfuse.operations.parameters import AllSettings
from sonarfuse.store.settings import ALL_SETTINGS, Settings

if TYPE_CHECKING:
    from sonarfuse.labels.legend import Entry
    from sonarfuse.store.contact_records import ContactRuling
    from sonarfuse.store.manifest import Manifest
    from sonarfuse.store.records import Expert, Image, Ruling


def configure(
    manifest: "Manifest",
    *,
    reliability: Mapping[str, float] | None = None,
    join: Sequence[str] | None = None,
    separate: Sequence[str] | None = None,
    **settings: Unpack[AllSettings],
) -> "Manifest":
    """Save settings in the project. One that is omitted stays, and None restores its default.

    Parameters
    ----------
    reliability : dict, optional
        From 0 to 1, by an expert's name.
    join : list of str, optional
        Experts who worked together, and are to count as one source.
    separate : list of str, optional
        Experts whose joint source is to be taken apart again.

    Examples
    --------
    >>> project = Project.new("survey")
    >>> project.configure(rule="pcr6", tile=16)
    >>> project.info()["settings"]["tile"]
    16
    """
    from sonarfuse.operations.options import as_one_source, as_own_sources, with_reliability

    if unknown := settings.keys() - ALL_SETTINGS:
        known = listing(ALL_SETTINGS, 30)
        raise InputError(f"Unknown setting {listing(unknown)}; choose from {known}.")
    chosen = Settings().with_options(settings)
    manifest = manifest.with_settings(**{name: getattr(chosen, name) for name in settings})
    if reliability is not None:
        manifest = with_reliability(manifest, reliability)
    if separate is not None:
        manifest = as_own_sources(manifest, separate)
    return manifest if join is None else as_one_source(manifest, join)


def add_expert(manifest: "Manifest", expert: "str | Expert") -> "Manifest":
    """Add an expert who has no labels yet.

    Parameters
    ----------
    expert : str
        A name that no other expert of the project has.

    Examples
    --------
    >>> project = Project.new("survey")
    >>> project.add_expert("simulated-1")
    >>> project.info()["experts"]
    ['simulated-1']
    """
    from sonarfuse.store.records import Expert, new_id

    if isinstance(expert, Expert):  # they may have painted already, so a clash must not refuse
        return manifest.with_new_expert(expert)
    return manifest.with_expert(Expert(new_id(), expert))


def edit_expert(
    manifest: "Manifest",
    expert: "str | Expert",
    *,
    name: str | None = None,
    simulated: bool | None = None,
    counts: bool | None = None,
    reliability: float | None = None,
) -> "Manifest":
    """Rename an expert, or change how they count. What is omitted stays.

    Parameters
    ----------
    expert : str
        The expert's present name.
    name : str, optional
        Their new name.
    simulated : bool, optional
        Whether maps and reports are to say that no person painted these layers.
    counts : bool, optional
        Whether they take part in the fusion.
    reliability : float, optional
        From 0 to 1.

    Examples
    --------
    >>> project = Project.demo("demo")
    >>> project.edit_expert("simulated-3", name="simulated-9", counts=False)
    >>> project.info()["experts"][2]
    'simulated-9'
    """
    own = (manifest.expert(expert) if isinstance(expert, str) else expert).id
    marked = None if simulated is None else bool(simulated)
    manifest = manifest.changing_expert(own, **_given(name=name, simulated=marked))
    if counts is not None:
        others = set(manifest.settings.left_out) - {own}
        manifest = manifest.with_settings(
            left_out=tuple(sorted(others if counts else {*others, own}))
        )
    if reliability is not None:
        share = options.share("A reliability", reliability)
        manifest = manifest.with_settings(reliability=manifest.settings.reliability | {own: share})
    return manifest


def edit_image(
    manifest: "Manifest",
    image: "str | Image",
    *,
    name: str | None = None,
    credit: str | None = None,
    pixel_size: Sequence[float] | None = None,
    share_size: bool = False,
) -> "Manifest":
    """Rename an image, or change its credit or pixel size. What is omitted stays.

    Parameters
    ----------
    image : str
        The image's present name.
    name : str, optional
        Its new name.
    credit : str, optional
        Whose data it is.
    pixel_size : two floats, optional
        Metres across and along track. An empty list takes the size away.
    share_size : bool
        Give its pixel size to every image that has neither a size nor a CRS.

    Examples
    --------
    >>> project = Project.demo("demo")
    >>> project.edit_image("simulated-scene", name="simulated-bay")
    >>> project.info()["images"][1]["name"]
    'simulated-bay'
    """
    from sonarfuse.operations.images.additions import with_pixel_size

    if not isinstance(credit, str | None):
        raise InputError(f"Give the credit as text, not {credit!r}.")
    own = (manifest.image(image) if isinstance(image, str) else image).id
    manifest = manifest.changing_image(own, **_given(name=name, credit=credit))
    now = next(other for other in manifest.all_images if other.id == own)
    if pixel_size is not None:
        is_empty = isinstance(pixel_size, Sequence) and not pixel_size
        now = with_pixel_size(now, None if is_empty else pixel_size)
    for other in manifest.images if share_size else ():
        if other.ground.metres is None and other.ground.crs is None:
            manifest = manifest.with_image(with_pixel_size(other, now.ground.pixel_size))
    return manifest.with_image(now)


def add_label(manifest: "Manifest", label: "str | Entry") -> "Manifest":
    """Add a label of several classes to the legend.

    Parameters
    ----------
    label : str
        Such as "sand or silt".

    Examples
    --------
    >>> project = Project.new("survey")
    >>> project.add_label("sand or silt")
    >>> project.info()["compounds"]
    ['sand or silt']
    """
    from sonarfuse.formats.labels.file_labels import chosen_entries

    if not isinstance(label, str):
        return replace(manifest, legend=manifest.legend.with_compounds([label]))
    wanted = chosen_entries({label: label}, manifest.legend, compounds=True).values()
    return replace(manifest, legend=manifest.legend.with_compounds(wanted))


def add_contact_rulings(manifest: "Manifest", rulings: "Sequence[ContactRuling]") -> "Manifest":
    """Add to the log the rulings that `maps.contacts.rulings` has made."""
    if manifest.pack:
        raise InputError("This is an expert's pack; rule on contacts in the lead's project.")
    log = {ruling.id: ruling for ruling in (*manifest.contact_rulings, *rulings)}
    return replace(manifest, contact_rulings=tuple(log.values()))


def withdraw(
    manifest: "Manifest", ruling: "int | str | Sequence[str] | Ruling", *, undo: bool = False
) -> "Manifest":
    """Withdraw a ruling. It stays in the log.

    Parameters
    ----------
    ruling : int, str or list of str
        Its place among the rulings on areas, where 1 is the oldest. Rulings on contacts go by
        their ids, which `rule_contacts` returns and `info` lists.
    undo : bool
        Put it back instead.

    Examples
    --------
    >>> Project.new("survey").withdraw(1)
    Traceback (most recent call last):
    sonarfuse._base.errors.InputError: The project has no rulings.
    """
    from sonarfuse.store.records import Ruling

    if isinstance(ruling, Sequence):
        ids, given = {ruling} if isinstance(ruling, str) else set(ruling), manifest.contact_rulings
        if unknown := ids - {x.id for x in given}:
            raise InputError(f"No ruling on a contact has the id {listing(map(str, unknown))}.")
        now = (replace(x, withdrawn=not undo) if x.id in ids else x for x in given)
        return replace(manifest, contact_rulings=tuple(now))
    if not isinstance(ruling, Ruling):
        if not (log := manifest.rulings):
            raise InputError("The project has no rulings.")
        ruling = log[options.whole_number("A ruling's place", ruling, 1, len(log)) - 1]
    return manifest.with_ruling(replace(ruling, withdrawn=not undo))


def bring_back(manifest: "Manifest", removed: "str | Image | Expert | Entry") -> "Manifest":
    """Bring back an image, an expert or a class that was removed, with its paint.

    Parameters
    ----------
    removed : str
        Its name. The id of a withdrawn ruling on a contact brings that back.

    Examples
    --------
    >>> project = Project.demo("demo")
    >>> project.remove(expert="simulated-3")
    >>> project.bring_back("simulated-3")
    >>> len(project.info()["experts"])
    3
    """
    from sonarfuse.labels.legend_changes import restored
    from sonarfuse.store.records import Expert, Image

    if isinstance(removed, str):
        if any(ruling.id == removed for ruling in manifest.contact_rulings):
            return withdraw(manifest, removed, undo=True)
        removed = _removed_named(manifest, removed)
    if isinstance(removed, Image):
        return manifest.changing_image(removed.id, removed=False)
    if isinstance(removed, Expert):
        return manifest.with_new_expert(replace(removed, removed=False))
    return replace(manifest, legend=restored(manifest.legend, removed))


def with_details(manifest: "Manifest", /, **given: Any) -> "Manifest":
    """Return the manifest with the change that the operation `details` makes."""
    return replace(manifest, details=manifest.details.changed(given))


def _removed_named(manifest: "Manifest", name: str) -> "Image | Expert | Entry":
    things: list[Image | Expert | Entry] = [*manifest.all_images, *manifest.all_experts]
    gone = [x for x in (*things, *manifest.legend.entries) if x.removed]
    if len(found := [x for x in gone if x.name == name]) > 1:
        raise InputError(f"Several removed things are named '{name}'; use Project > Restore.")
    if not found:
        names = listing(x.name for x in gone)
        raise InputError(f"Nothing named '{name}' was removed; those removed are: {names}.")
    return found[0]


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
