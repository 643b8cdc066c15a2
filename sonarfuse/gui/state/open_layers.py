"""The layers of one grid with their undo steps, as the window holds them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from filelock import BaseFileLock

from sonarfuse._base.errors import SonarFuseError, UnusableLayerError
from sonarfuse.labels.history import History
from sonarfuse.labels.layer import Layer
from sonarfuse.labels.validity import Validity
from sonarfuse.store.layers.layer_file import LayerVersion
from sonarfuse.store.layers.lineage import Lineage
from sonarfuse.store.layers.reading import Stamp
from sonarfuse.store.layers.saved import Layers, Stored
from sonarfuse.store.manifest import Manifest
from sonarfuse.store.records import EXCLUSION, NO_DATA, Image


@dataclass(eq=False)
class OpenLayer:
    image: Image
    owner: str
    layer: Layer
    stamp: Stamp = ()  # of the file that it was last read from or written to
    lineage: Lineage = field(default_factory=dict)  # of that file
    fault: str = ""  # why it could not be read; such a layer is never shown, edited or fused
    lock: BaseFileLock | None = None

    def snapshot(self) -> LayerVersion:
        return LayerVersion(self.layer.snapshot(), self.lineage)

    def release(self) -> None:
        if self.lock is not None:
            self.lock.release()
            self.lock = None


@dataclass(frozen=True)
class Unreadable:
    stamp: Stamp
    fault: str


_NOT_READ: Stamp = ("",)  # no file has it, so the next look tries again


@dataclass(eq=False)
class OpenLayers:
    record: Image
    layers: dict[str, OpenLayer] = field(default_factory=dict)  # by owner
    history: History = field(default_factory=History)

    def __getitem__(self, owner: str) -> OpenLayer:
        if owner not in self.layers:
            self.layers[owner] = OpenLayer(self.record, owner, Layer(self.record.ground.shape))
        return self.layers[owner]

    @property
    def validity(self) -> Validity:
        return Validity(self[NO_DATA].layer, self[EXCLUSION].layer)

    @property
    def fault(self) -> str:
        """Why one of them could not be read."""
        return next((layer.fault for layer in self.layers.values() if layer.fault), "")

    @property
    def stamps(self) -> dict[str, Stamp]:
        return {owner: layer.stamp for owner, layer in self.layers.items()}

    def take_in(self, owner: str, found: Stored | Unreadable) -> None:
        """Adopt what is now on disk."""
        mine = self[owner]
        mine.stamp = found.stamp
        if isinstance(found, Unreadable):
            mine.layer, mine.fault = Layer(mine.layer.shape), found.fault
        else:
            mine.layer, mine.lineage, mine.fault = found.layer, found.lineage, ""


def changed_layers(
    store: Layers, manifest: Manifest, image: Image, known: Mapping[str, Stamp], only: str = ""
) -> dict[str, Stored | Unreadable]:
    """Read the layers whose files are not the known ones, or ``only`` one's. For a worker."""
    found: dict[str, Stored | Unreadable] = {}
    experts = [expert.id for expert in manifest.experts]
    rulings = (ruling.id for ruling in manifest.rulings if ruling.image == image.id)
    for owner in [only] if only else (NO_DATA, EXCLUSION, *experts, *rulings):
        if (stamp := store.stamp(manifest, image, owner)) != known.get(owner, ()):
            try:
                stored = store.load(manifest, image, owner)
                # A large expert's layer waits until it is looked at, so that the image shows soon.
                if not (only or (owner in experts and stored.layer.is_slow_to_sample(math.inf))):
                    stored.layer.prepare_for(math.inf)
                found[owner] = stored
            except SonarFuseError as error:
                lasting = isinstance(error, UnusableLayerError)
                found[owner] = Unreadable(stamp if lasting else _NOT_READ, str(error))
    return found
