"""The project's contacts, kept in step with the saved picks, the lines and the settings."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QObject

from sonarfuse._base.arrays import Floats
from sonarfuse._base.progress import Progress, tracked
from sonarfuse.gui.canvas.contact_marks import ContactMarks
from sonarfuse.gui.state.live import Job, Live
from sonarfuse.gui.state.open_project import OpenProject
from sonarfuse.labels.picks import Picks
from sonarfuse.maps.contacts.fusion import Contacts, contacts_of, fuse_picks
from sonarfuse.maps.study import Study
from sonarfuse.store.contact_records import NOTHING, ContactRuling
from sonarfuse.store.layers.reading import Stamp
from sonarfuse.store.layers.saved import Layers
from sonarfuse.store.records import Image
from sonarfuse.store.tracks import placement_of

_PAUSE_MS = 500  # so that a quick run of rulings is fused once
_NOWHERE = ContactMarks(np.zeros((0, 2)), (), 0)

_ReadPicks = dict[tuple[str, str], tuple[Stamp, Picks]]  # by the ids of image and expert


@dataclass(frozen=True)
class ShownContacts:
    contacts: Contacts
    inputs: object  # all that they depend on, but for the rulings
    rulings: tuple[ContactRuling, ...]
    record: Image | None  # of the surface that the points are on
    points: Floats  # rows and columns, or NaN where it does not see the contact


class LiveContacts(Live[ShownContacts]):
    """It has no value in a pack, or while nobody who counts has made a pick."""

    def __init__(self, parent: QObject, project: OpenProject, marks_rejected: bool) -> None:
        super().__init__(parent, self._job, delay_ms=_PAUSE_MS, active=False)
        self._project, self._marks = project, _NOWHERE
        self._marks_rejected = marks_rejected
        self._read: _ReadPicks = {}  # only the worker touches it
        self.refresh_on(project.manifest_changed, project.autosave.saved, project.image_changed)
        self.watch_disk()

    @property
    def marks(self) -> ContactMarks:
        """A mark for each contact, once they are placed on what is shown."""
        record = self.value and self.value.record
        return self._marks if record and self._project.surface.has_grid_of(record) else _NOWHERE

    def refresh(self) -> None:
        manifest = self._project.manifest
        if manifest.placed_images and not manifest.pack:
            super().refresh()
            if self.value is None or self.value.rulings == manifest.contact_rulings:
                self.hurry()
        else:
            self.forget()

    def hurry(self) -> None:
        """Cut short the pause before a refresh that is due."""
        if self.delay.isActive():
            self.delay.stop()
            self._start()

    def take(self, value: ShownContacts | None) -> None:
        if value and value is not self.value:
            contacts = value.contacts
            rejected = contacts.final == contacts.outcomes.index(NOTHING)
            hidden = rejected & (not self._marks_rejected)
            points = np.where(hidden[:, None], np.nan, value.points)
            self._marks = ContactMarks(points, contacts.picks.kinds, contacts.final)
        super().take(value)

    def _job(self) -> Job[ShownContacts]:
        project = self._project
        return Job(partial(_shown_contacts, self.value, project.study, project.shown, self._read))


def _shown_contacts(
    before: ShownContacts | None,
    study: Study,
    record: Image | None,
    read: _ReadPicks,
    progress: Progress,
) -> ShownContacts | None:
    """Do again only the steps whose inputs have changed."""
    manifest, sources = study.manifest, _saved_picks(study, read, progress)
    if not any(len(picks.table) for picks in sources.values()):
        return None
    inputs = (
        sources,
        manifest.paintable,
        manifest.counted_experts,
        manifest.kinds,
        manifest.settings,
    )
    rulings = manifest.contact_rulings
    if before is None or before.inputs != inputs:
        contacts = contacts_of(study, lambda image, expert: sources[image.id, expert.id])
        if not len(contacts):
            return None
    elif before.rulings != rulings:
        contacts = fuse_picks(before.contacts.picks, manifest)
    elif before.record != record:
        contacts = before.contacts
    else:
        return before
    progress(1)
    _ = contacts.identifiers, contacts.most_disputed_first, contacts.picks_in(0)  # each is kept
    if record and (placement := placement_of(study.folder, record)):
        points = placement.whole.pixels_at(np.c_[contacts.x, contacts.y], contacts.picks.crs)
    else:
        points = np.full((len(contacts), 2), np.nan)
    return ShownContacts(contacts, inputs, rulings, record, points)


def _saved_picks(
    study: Study, read: _ReadPicks, progress: Progress
) -> dict[tuple[str, str], Picks]:
    """Return the picks of those who count, reading only the layers that were saved since."""
    manifest, layers, found = study.manifest, Layers(study.folder), {}
    for image in tracked([x for x in manifest.paintable if x.is_placed], progress):
        for expert in manifest.counted_experts:
            key, stamp = (image.id, expert.id), layers.stamp(manifest, image, expert.id)
            if key not in read or read[key][0] != stamp:
                read[key] = stamp, layers.load(manifest, image, expert.id).layer.picks
            found[key] = read[key][1]
    return found
