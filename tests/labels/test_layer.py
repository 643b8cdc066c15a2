import zlib

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import points_in_poly

from sonarfuse._base.box import Box
from sonarfuse._base.errors import StorageError
from sonarfuse.labels import code_tables, regions
from sonarfuse.labels.history import History
from sonarfuse.labels.layer import CHUNK, Layer
from sonarfuse.store.layers.layer_file import LayerVersion, decode_layer, encode_layer
from tests.labels.twin import CENTRES, SHAPE, swept
from tests.support import patches, speckle

EVERY_CODE = np.arange(256, dtype=np.uint8)


def random_gesture(rng, layer, plain):
    """A region for the layer, and the same pixels as a mask for the plain array."""
    points = [tuple(point) for point in rng.uniform(-40, np.add(SHAPE, 40), (5, 2))]
    kind = rng.choice(["stroke", "polygon", "fill"])
    if kind == "stroke":
        brush = (*points[:2], tuple(rng.uniform(1, 60, 2)))
        return regions.stroke(*brush, layer.box), swept(*brush) <= 1
    if kind == "polygon":
        inside = points_in_poly(CENTRES.reshape(-1, 2), points).reshape(SHAPE)
        return regions.polygon(points, layer.box), inside
    seed = tuple(rng.integers(SHAPE).tolist())
    parts = ndimage.label(plain == plain[seed])[0]
    return regions.connected(layer, seed, EVERY_CODE, lambda box: None), parts == parts[seed]


def paint(history, layer, box, code):
    history.apply("paint", layer, layer.recoded([(box, None)], code_tables.paint_all(code)))


@pytest.mark.parametrize("seed", range(4))
def test_random_work_with_undo_redo_and_reload_equals_a_plain_array(seed, tmp_path):
    rng = np.random.default_rng(seed)
    layer, history = Layer(SHAPE), History()
    past, future = [np.zeros(SHAPE, np.uint8)], []
    layer.overview()
    for action in rng.choice(["paint", "undo", "redo"], 40, p=[0.55, 0.25, 0.2]):
        if action == "paint":
            region, mask = random_gesture(rng, layer, past[-1])
            code = rng.choice([0, 1, 2, 30, 255])
            history.apply("paint", layer, layer.recoded(region, code_tables.paint_all(code)))
            history.end_step()
            if (past[-1][mask] != code).any():
                past, future = [*past, np.where(mask, code, past[-1])], []
        else:
            getattr(history, action)()
            if action == "undo" and len(past) > 1:
                future.append(past.pop())
            elif action == "redo" and future:
                past.append(future.pop())
        assert np.array_equal(layer.read(), past[-1])
    coarse = past[-1][::8, ::8]
    assert np.array_equal(layer.overview()[Box.of(coarse.shape).slices], coarse)
    reloaded = decode_layer(encode_layer(LayerVersion(layer, {"a": 3, "b": 4})), SHAPE)
    assert np.array_equal(reloaded.layer.read(), past[-1]) and reloaded.revision == 7


def test_a_drag_that_crosses_itself_is_one_step():
    layer, history = Layer.from_array(before := patches(SHAPE, range(4))), History()
    paint(history, layer, Box(0, 0, 280, 100), 9)
    paint(history, layer, Box(50, 50, 100, 400), 8)
    after = layer.read()
    history.undo()
    assert np.array_equal(layer.read(), before) and not history.undoable
    history.redo()
    assert np.array_equal(layer.read(), after)


def test_a_change_is_announced_and_spares_earlier_snapshots():
    layer, announced = Layer(SHAPE), []
    layer.on_change = lambda _, box: announced.append(box)
    snapshot = layer.snapshot()
    for _ in range(2):
        paint(History(), layer, Box(260, 10, 900, 20), 5)
    assert announced == [Box(256, 0, SHAPE[0], 256)]
    assert not snapshot.read().any()


def test_memory_follows_what_is_painted_and_not_the_images_size():
    layer = Layer((32768, 32768))
    paint(History(), layer, Box(30000, 30000, 30010, 30010), 5)
    assert list(layer.chunks) == [(117, 117)]
    assert (layer.at(30009, 30009), layer.at(30010, 30009)) == (5, 0)
    paint(History(), layer, Box(29000, 29000, 31000, 31000), 0)
    assert layer.chunks == {}


@pytest.mark.parametrize("spacing", [0.25, 1, 3.7, 8, 21.5])
def test_a_sample_holds_the_codes_of_single_pixels(spacing):
    plain = speckle(SHAPE)
    plain[:256, 256:512] = 0
    rows, cols = (np.arange(5, side, spacing).astype(int) for side in SHAPE)
    grid = 8 if spacing >= 8 else 1
    expected = plain[np.ix_(rows // grid * grid, cols // grid * grid)]
    assert np.array_equal(Layer.from_array(plain).sample(rows, cols, spacing), expected)


def test_one_layer_can_become_another_and_go_back():
    first, second = patches(SHAPE, [0, 4], 1, side=256), patches(SHAPE, [0, 7], 2, side=256)
    layer = Layer.from_array(first)
    inverse = layer.apply(layer.edit_to(Layer.from_array(second)))
    assert np.array_equal(layer.read(), second)
    layer.apply(inverse)
    assert np.array_equal(layer.read(), first)


def test_a_damaged_chunk_is_an_error_each_time_and_never_unpainted():
    layer = Layer(SHAPE, {(0, 0): b"not zlib"})
    for look in (layer.read, layer.overview, layer.overview):
        with pytest.raises(StorageError, match="damaged"):
            look()


def test_layers_hold_the_same_however_they_were_compressed():
    codes = np.arange(CHUNK * CHUNK).reshape(CHUNK, CHUNK).astype(np.uint8) // 64
    ours, theirs = Layer.from_array(codes), Layer(codes.shape, {(0, 0): zlib.compress(codes, 1)})
    assert ours.chunks != theirs.chunks and ours.holds_same(theirs)
    assert not ours.holds_same(Layer.from_array(codes.T))
