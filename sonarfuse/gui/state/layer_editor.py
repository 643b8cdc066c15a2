"""Editing the layers of what is shown: claiming them, changing them, undoing, and letting go."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from sonarfuse._base.box import Box
from sonarfuse._base.errors import InputError, InUseError, StorageError
from sonarfuse.gui.state.image_steps import ImageStep
from sonarfuse.gui.state.open_layers import OpenLayer, OpenLayers, Unreadable, changed_layers
from sonarfuse.labels.history import History, Step
from sonarfuse.labels.layer import Edit, Key, Layer
from sonarfuse.labels.picks import Picks
from sonarfuse.operations.recovery import LayerInMemory
from sonarfuse.store.layers.reading import Stamp
from sonarfuse.store.layers.saved import Layers, Stored
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import EXCLUSION, GROUND, Image

if TYPE_CHECKING:
    from sonarfuse.gui.state.open_project import OpenProject


@dataclass(frozen=True)
class LayersOnDisk:
    """What a worker found, of the layers of one grid."""

    held: OpenLayers
    known: dict[str, Stamp]  # by owner, when it began to look
    changed: dict[str, Stored | Unreadable]


Reader = Callable[[Manifest, Image, str], LayersOnDisk]  # the last is the only owner, if any


class LayerEditor:
    def __init__(self, project: "OpenProject", painter_id: str) -> None:
        self._project, self._autosave, self._history_of = project, project.autosave, painter_id
        self._visited: dict[str, OpenLayers] = {}  # kept for their undo steps
        self._undoable: list[ImageStep] = []
        self._redoable: list[ImageStep] = []
        self.unwritable = False  # whether the last claim on a layer found no way to write

    @property
    def _shown(self) -> OpenLayers | None:
        return self._project.surface.layers

    @property
    def unsaved_elsewhere(self) -> bool:
        """Whether a layer that is not shown is yet to be saved."""
        others = (held for held in self._visited.values() if held is not self._shown)
        return any(self._autosave.holds(x) for held in others for x in held.layers.values())

    def claim(self, owner: str) -> OpenLayer:
        """Return a layer of what is shown for this window to edit, or raise why it cannot."""
        if self._shown is None:
            raise InputError("There is no image to paint on; add or choose one first.")
        if owner == EXCLUSION and self._project.manifest.pack:
            raise InputError(
                "In a pack the exclusion mask is the lead's; leave such areas unpainted."
            )
        if owner == EXCLUSION and self._project.surface.image is None:
            raise InputError("Each image has its own exclusion mask; open the image to paint it.")
        return self._claimed(self._shown[owner])

    def _claimed(self, layer: OpenLayer) -> OpenLayer:
        project, store = self._project, Layers(self._project.folder)
        owner = layer.owner
        if layer.fault:
            raise StorageError(layer.fault)
        if layer.lock is None:
            on_disk = project.folder.read()
            try:
                layer.lock = store.claim(project.manifest, layer.image, owner)
            except StorageError as error:
                self.unwritable = not isinstance(error, InUseError)
                raise
            self.unwritable = False
            if store.stamp(on_disk, layer.image, owner) != layer.stamp:
                layer.release()
                project.refresh()
                raise InUseError("This layer has just changed elsewhere; try again in a moment.")
        return layer

    def edit(
        self, name: str, layer: OpenLayer, edit: Edit, accepted: dict[Key, bytes] | None = None
    ) -> None:
        """Change a claimed layer, as part of the current undo step; see `History.apply`."""
        if edit and self._shown is not None and self._shown.layers.get(layer.owner) is layer:
            self._shown.history.apply(name, layer.layer, edit, accepted)

    def edit_together(self, name: str, edits: dict[OpenLayer, Edit]) -> None:
        """Change layers of several grids as part of the current undo step: all, or else none."""
        if self._shown is not None and all(x.image.id in self._project.surface.held for x in edits):
            for layer in [self._claimed(layer) for layer in edits]:
                self._shown.history.apply(name, layer.layer, edits[layer])

    def edit_picks(self, name: str, picks: Mapping[Image, Picks]) -> None:
        """Replace the painter's picks on held grids, as one undo step: on all, or else on none."""
        held, painter = self._project.surface.held, self._project.painter
        if self._shown is not None and painter:
            layers = {self._claimed(held[x.id][painter.id]): new for x, new in picks.items()}
            for layer, new in layers.items():
                self._shown.history.set_picks(name, layer.layer, new)
            self.end_step()

    def end_step(self) -> None:
        if self._shown is not None:
            self._shown.history.end_step()
            self._project.layers_changed.emit()

    @contextmanager
    def changing_images(self, name: str) -> Iterator[None]:
        """Make one undo step of whatever happens to the images' records meanwhile."""
        before = self._project.manifest
        yield
        if step := ImageStep.between(name, before, self._project.manifest):
            self._undoable.append(step)
            self._redoable.clear()
            self._project.layers_changed.emit()

    def next_step(self, redo: bool = False, paint: bool = True) -> Step | ImageStep | None:
        """Return what `undo` would act on: a change of images, or paint on the one shown."""
        steps: list[Step | ImageStep] = [*(self._redoable if redo else self._undoable)[-1:]]
        if paint and self._shown is not None and self._project.painter:
            history = self._shown.history
            steps += list(history.redoable if redo else history.undoable)[-1:]
        return (min if redo else max)(steps, key=lambda step: step.number, default=None)

    def undo(self, redo: bool = False, paint: bool = True) -> None:
        step = self.next_step(redo, paint)
        if isinstance(step, ImageStep):
            self._project.change(step.taken, redo)
            (self._undoable if redo else self._redoable).append(step)
            (self._redoable if redo else self._undoable).pop()
        elif step and self._shown is not None:
            for layer in step.changes:
                self._claimed(self._open_layer(layer))
            self._shown.history.redo() if redo else self._shown.history.undo()
        self._project.layers_changed.emit()

    def mark_done(self, owner: str, done: bool) -> None:
        layer = self.claim(owner)
        layer.layer.done = done
        self._autosave.add_layer(layer)
        self._project.layers_changed.emit()

    def hand_to(self, painter_id: str) -> None:
        """Let go of all layers. Another painter cannot undo the last one's steps."""
        if painter_id and painter_id != self._history_of:
            self._history_of = painter_id
            for held in self._visited.values():
                held.history = History()
        self.release(everything=True)

    def held(self) -> list[LayerInMemory]:
        return [
            LayerInMemory(mine.image, mine.owner, mine.snapshot(), self._autosave.holds(mine))
            for held in self._visited.values()
            for mine in held.layers.values()
            if not mine.fault and (mine.stamp or self._autosave.holds(mine))
        ]

    def reader(self) -> Reader:
        """Return a function, for a worker, that reads the layers that are newer on disk."""
        store, visited = Layers(self._project.folder), dict(self._visited)
        stamps = {grid_id: held.stamps for grid_id, held in visited.items()}

        def read(manifest: Manifest, record: Image, only: str) -> LayersOnDisk:
            held, known = visited.get(record.id), stamps.get(record.id, {})
            if held is None or (record.id == GROUND and held.record != record):
                held, known = OpenLayers(record), {}  # its grid is open until the first save
            return LayersOnDisk(held, known, changed_layers(store, manifest, record, known, only))

        return read

    def take_in(self, found: Sequence[LayersOnDisk]) -> tuple[dict[str, OpenLayers], bool]:
        """Return by grid the layers with what a reader found, and whether any has changed."""
        changed = False
        for one in found:
            held = self._visited.setdefault(one.held.record.id, one.held)
            if held.record.id == GROUND and held.record != one.held.record:
                if any(map(self._autosave.holds, held.layers.values())):
                    continue
                held = self._visited[GROUND] = one.held
            for owner, read in one.changed.items():
                if not self._keeps(held[owner], one.known.get(owner, ()), read):
                    for other in self._visited.values():  # whose steps would no longer fit
                        if held[owner].layer in other.history.layers:
                            other.history = History()
                    held.take_in(owner, read)
                    changed = True
        return {one.held.record.id: self._visited[one.held.record.id] for one in found}, changed

    def follow(self, manifest: Manifest) -> None:
        """Give the layers in use their latest record, and see that each edit is saved."""
        images = {image.id: image for image in manifest.all_images}
        for held in self._project.surface.held.values():
            held.record = images.get(held.record.id, held.record)
            for owner in {*held.layers, EXCLUSION, *(expert.id for expert in manifest.experts)}:
                held[owner].layer.on_change = partial(self._after_edit, held[owner])

    def release(self, everything: bool = False) -> None:
        """Let others have the saved layers that are not shown, or all saved layers."""
        in_use = self._project.surface.held
        in_steps = {layer for held in self._visited.values() for layer in held.history.layers}
        for grid_id, held in list(self._visited.items()):
            if grid_id in in_use and not everything:
                continue
            unsaved = [layer for layer in held.layers.values() if self._autosave.holds(layer)]
            for layer in held.layers.values():
                if layer not in unsaved:
                    layer.release()
            has_steps = held.history.layers or any(
                x.layer in in_steps for x in held.layers.values()
            )
            if not (unsaved or has_steps or grid_id in in_use):
                del self._visited[grid_id]

    def close_down(self) -> None:
        for held in self._visited.values():
            for layer in held.layers.values():
                layer.release()

    def _keeps(self, mine: OpenLayer, known: Stamp, found: Stored | Unreadable) -> bool:
        """Say whether what this window holds is as good as what was found on disk, or better."""
        if self._autosave.holds(mine) or mine.stamp != known:
            return True
        if isinstance(found, Unreadable) and mine.lock and mine.lineage:
            self._autosave.add_layer(mine)  # it may be the last good copy
            whose = self._project.manifest.owner_name(mine.owner)
            self._project.notice.emit(f"The file of {whose} went bad, so it is being saved anew.")
            return True
        return found == Unreadable(mine.stamp, mine.fault)

    def _open_layer(self, layer: Layer) -> OpenLayer:
        every = (mine for held in self._visited.values() for mine in held.layers.values())
        return next(mine for mine in every if mine.layer is layer)

    def _after_edit(self, mine: OpenLayer, _: Layer, box: Box) -> None:
        self._autosave.add_layer(mine)
        if box.empty:  # only picks have changed
            return
        if not (shown := self._project.surface.shown_box(mine.image.id, box)).empty:
            self._project.pixels_changed.emit(shown)
