"""What is connected, beside SciPy and scikit-image."""

import numpy as np
import pytest
import scipy
import skimage

from sonarfuse._base.groups import connected_groups, numbered_regions


@pytest.mark.parametrize("n_pairs", [0, 1, 150, 300, 900])
def test_groups_are_numbered_as_scipy_numbers_them(n_pairs):
    pairs = np.random.default_rng(n_pairs).integers(400, size=(n_pairs, 2))
    links = scipy.sparse.coo_array((np.ones(n_pairs), pairs.T), (400, 400))
    expected = scipy.sparse.csgraph.connected_components(links, directed=False)[1]
    assert np.array_equal(connected_groups(400, pairs), expected)


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 1), (50, 70)])
@pytest.mark.parametrize("kinds", [[0], [7], [0, 1, 1], [0, 1, 2], [3, 3, 1 << 40]])
def test_regions_are_numbered_as_scikit_image_numbers_them(shape, kinds):
    grid = np.random.default_rng(0).choice(kinds, shape)
    assert np.array_equal(numbered_regions(grid), skimage.measure.label(grid, connectivity=1))
