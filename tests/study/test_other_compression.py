"""The same pixels count as unchanged, whichever version of SonarFuse compressed them."""

import zlib

from sonarfuse.labels.layer import Layer, unpack
from sonarfuse.store.folder import Folder
from sonarfuse.store.layers.layer_file import LayerVersion
from sonarfuse.store.layers.saved import Layers
from tests.study.seabed import painted_study

ONE = "simulated-1"


def stored(project):
    now = (folder := Folder(project.path)).read()
    return Layers(folder).load(now, now.image("a"), now.expert(ONE).id)


def store_as_released(project, lineage):
    folder, layer = Folder(project.path), stored(project).layer
    old = {key: zlib.compress(unpack(chunk), 1) for key, chunk in layer.chunks.items()}
    assert old != layer.chunks
    version = LayerVersion(Layer(layer.shape, old), lineage)
    folder.update(
        lambda now: Layers(folder).write_version(now, now.image("a"), now.expert(ONE).id, version)
    )


def test_importing_the_same_labels_again_is_no_new_work():
    project = painted_study()
    store_as_released(project, lineage := stored(project).lineage)
    project.export(expert=ONE, out="masks")
    project.import_("masks/a_labels.tif", expert=ONE, replace=True)
    assert stored(project).lineage == lineage


def test_the_same_work_done_on_both_sides_is_no_conflict():
    lead = painted_study()
    pack = lead.pack(expert=ONE, out="pack")
    store_as_released(pack, {"0" * 12: 1})
    pack.update(lead.pack(expert=ONE, out="newer").path)  # a conflict would warn
    merged = lead.merge(pack.submit(expert=ONE, out="s.sonarfuse"))
    assert {x["outcome"] for x in merged} == {"unchanged"}
