"""A line's smoothed path is kept in the cache, and must follow whatever it was made from."""

import numpy as np
from msgspec.structs import replace

from sonarfuse.demo.sample_survey import CRS, ORIGIN
from sonarfuse.demo.simulated_bed import Line
from sonarfuse.geo import track_placement
from sonarfuse.geo.crs import named_crs
from sonarfuse.geo.track import Track


def test_a_path_is_followed_again_only_if_its_navigation_or_settings_change(monkeypatch):
    navigation = Line((3.25, 7.5), 20, 60, reach=30, pixel=0.25, spacing=0.5).navigation(ORIGIN)
    track, calls = Track("0" * 32, named_crs(CRS), 0.25, False), []
    follow = track_placement.sonar_path
    monkeypatch.setattr(track_placement, "sonar_path", lambda *x: calls.append(x) or follow(*x))

    def nadir(track, shift=(0, 0)):
        placed = track_placement.TrackPlacement((len(navigation), 240), track, navigation, shift)
        return np.ravel(placed.to_map(np.array([50.0]), np.array([120.0]), placed.crs))

    first = nadir(track)
    assert np.array_equal(nadir(track), first)
    assert np.allclose(nadir(track, (2, 0)) - first, (2, 0)) and len(calls) == 1
    assert np.isclose(np.hypot(*(nadir(replace(track, layback=5)) - first)), 5, atol=0.1)
    navigation["sensor"] += (0, 9)
    assert np.allclose(nadir(track) - first, (0, 9), atol=1e-3)
