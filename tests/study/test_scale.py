"""What keeps large work fast must not change its results."""

import threading
import warnings
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from skimage.measure import block_reduce

from sonarfuse._base import cores
from sonarfuse._base.box import Box
from sonarfuse._base.disk import cache
from sonarfuse._base.errors import CancelledError, SonarFuseWarning
from sonarfuse._base.progress import silent
from sonarfuse.analysis import agreement
from sonarfuse.analysis.incremental_maps import IncrementalMaps
from sonarfuse.engine.belief.table import COLUMNS
from sonarfuse.formats.raster.sonar_image import SonarImage
from sonarfuse.maps import mappable_image
from sonarfuse.maps.mappable_image import MappableImage
from sonarfuse.operations.options import study_of
from sonarfuse.store.folder import Folder
from tests.study.seabed import EXPERTS, SHAPE, SILT, new_study, paint
from tests.support import patches, save_picture


@pytest.fixture(autouse=True)
def _own_cache_and_two_cores(tmp_path, monkeypatch):
    monkeypatch.setenv("SONARFUSE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cores, "n_cores", lambda: 2)


@pytest.fixture
def lead():
    project = new_study()
    for seed, expert in enumerate(EXPERTS):
        for image in "ab":
            paint(project, expert, patches(SHAPE, range(4), seed + ord(image) * 3, side=23), image)
    return project


def figures(report):
    return report["pairs"], report["images"], report["agreement"]


def test_only_the_changed_image_is_counted_again(lead, monkeypatch):
    lead.report("out")
    paint(lead, EXPERTS[0], np.full(SHAPE, SILT, np.uint8), "b")
    seen = set()

    def watch(module, name):
        count = getattr(module, name)

        def watched(pixels, *rest):
            seen.add((name, (next(iter(pixels.codes(Box.of(SHAPE)))) == 3 * SILT - 2).all()))
            return count(pixels, *rest)

        monkeypatch.setattr(module, name, watched)

    watch(mappable_image, "count_tiles")
    watch(agreement, "count_jointly")
    from_cache = lead.report("out")
    assert seen == {("count_tiles", True), ("count_jointly", True)}
    monkeypatch.setenv("SONARFUSE_CACHE", "another")
    assert figures(lead.report("out")) == figures(from_cache)


def test_a_damaged_or_unwritable_cache_changes_nothing(lead, monkeypatch):
    expected, rng = figures(lead.report("out")), np.random.default_rng(0)
    for damage in (lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:-6] + rng.bytes(6)):
        for entry in Path("cache").iterdir():
            entry.write_bytes(damage(entry.read_bytes()))
        assert figures(lead.report("out")) == expected
    monkeypatch.setenv("SONARFUSE_CACHE", "a.png")
    assert figures(lead.report("out")) == expected


def test_the_cache_keeps_to_its_size_and_spares_other_files(monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 50_000)
    Path("cache").mkdir()
    Path("cache/notes.txt").write_text("mine")
    for seed in range(20):
        cache.cached_arrays([seed], lambda seed=seed: [np.random.default_rng(seed).random(1000)])
    assert 25_000 < sum(entry.stat().st_size for entry in Path("cache").iterdir()) < 51_000
    assert Path("cache/notes.txt").exists()


@pytest.mark.parametrize("method", [{"rule": "pcr6"}, {"model": "M4"}, {"tile": 1, "csv": False}])
def test_batches_give_what_one_table_gives(lead, monkeypatch, method):
    lead.fuse("whole", images=["a"], **method)
    monkeypatch.setattr("sonarfuse.engine.belief.table.BATCH", 7)
    monkeypatch.setattr("sonarfuse.maps.fused_map.BATCH", 7)
    monkeypatch.setattr("sonarfuse.export.gis.soft_labels._LINES_AT_ONCE", 40)
    lead.fuse("batched", images=["a"], **method)
    with h5py.File("whole/a.h5") as whole, h5py.File("batched/a.h5") as batched:
        for name, values in whole.items():
            np.testing.assert_array_equal(batched[name], values, err_msg=name)
    for file in (*Path("whole").glob("*.tif"), *Path("whole").glob("*.csv")):
        assert Path("batched", file.name).read_bytes() == file.read_bytes()


@pytest.mark.parametrize("tile", [1, 7, 32, 100])
def test_fusing_stroke_by_stroke_equals_fusing_afresh(lead, tile):
    study = study_of(Folder(lead.path), {"tile": tile, "rule": "pcr5"})
    rng, now = np.random.default_rng(tile), study.labels(study.images[0])
    kept = IncrementalMaps()
    kept.update(MappableImage(study, now.image, now), silent)
    boxes = [Box(t, x, t + 90, x + 60) for t, x in rng.integers(0, (250, 500), (8, 2)).tolist()]
    strokes = [(rng.integers(3), box, rng.integers(10)) for box in boxes]
    for expert, box, code in [*strokes, (0, Box.of(SHAPE), 1), (1, Box.of(SHAPE), 0)]:
        now = replace(now, layers=tuple(x.snapshot() for x in now.layers))
        layer = now.layers[expert]
        layer.apply(layer.recoded([(box, None)], np.full(256, code, np.uint8)))
        image = MappableImage(study, now.image, now)
        current, afresh = (maps.update(image, silent) for maps in (kept, IncrementalMaps()))
        for name in COLUMNS:
            mine, theirs = (
                getattr(x.fused, name)[x.counts.index] for x in current.fusions + afresh.fusions
            )
            np.testing.assert_array_equal(mine, theirs)
        assert current.conflicts.keys() == afresh.conflicts.keys()
        for pair, conflict in afresh.conflicts.items():
            assert current.conflicts[pair].tiles == conflict.tiles
            np.testing.assert_allclose(current.conflicts[pair].products, conflict.products)


def test_a_far_view_of_a_large_image_needs_no_second_reading(monkeypatch):
    monkeypatch.setattr("sonarfuse.formats.raster.sonar_image._REDUCED_PIXELS", 10_000)
    blocks = patches((800, 1200), range(1, 200), side=16)
    path = save_picture(Path("large.tif"), blocks)
    SonarImage(path, "its hash").scan()
    monkeypatch.setattr("sonarfuse.formats.raster.raster_file.RasterFile.read", None)
    view = SonarImage(path, "its hash").view(Box(160, 320, 800, 1200), 32)
    means = block_reduce(blocks[160:, 320:1184], 32, np.mean)
    np.testing.assert_array_equal(view.values[:, :-1, 0], means)


def test_spread_work_runs_side_by_side_and_reports_on_the_callers_thread():
    both, heard = threading.Barrier(2, timeout=60), []

    def work(item, progress):
        both.wait()
        progress(0.5)
        return item * 2

    def listen(share):
        heard.append((share, threading.current_thread()))

    assert cores.parallel_map(work, range(40), listen) == list(range(0, 80, 2))
    shares, threads = zip(*heard, strict=True)
    assert list(shares) == sorted(shares) and shares[-1] == 1
    assert set(threads) == {threading.current_thread()}


def test_cancelling_stops_work_that_is_under_way():
    def endless(_, progress):
        while True:
            progress(0.5)

    def cancel(share):
        if share:
            raise CancelledError

    with pytest.raises(CancelledError):
        cores.parallel_map(endless, range(100), cancel)


def test_parallel_work_inside_parallel_work_starts_no_more_threads():
    def stays_on_its_thread(*_):
        inner = cores.parallel_map(lambda *_: threading.get_ident(), range(4))
        return set(inner) == {threading.get_ident()}

    assert cores.parallel_map(stays_on_its_thread, range(2)) == [True, True]


def test_a_warning_is_heard_after_libraries_silenced_theirs_side_by_side():
    entered, left = [threading.Event(), threading.Event()], threading.Event()

    def silence_in_turn(number, _):
        assert number == 0 or entered[0].wait(60)
        with warnings.catch_warnings(action="ignore"):  # as rasterio and shapely do
            entered[number].set()
            assert (left if number else entered[1]).wait(60)
        left.set()

    with pytest.warns(SonarFuseWarning):
        cores.parallel_map(silence_in_turn, range(2))
        warnings.warn("Heard.", SonarFuseWarning, stacklevel=1)
