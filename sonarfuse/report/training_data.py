"""Each tile's soft label as a table, for training a classifier."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sonarfuse._base.box import Box
from sonarfuse._base.progress import Progress, tracked
from sonarfuse.formats.spreadsheet import write_csv
from sonarfuse.study.explanation import decision_name
from sonarfuse.study.pipeline import ImageFusion


def write_soft_labels(path: Path, fusion: ImageFusion, progress: Progress) -> None:
    """One line for each tile with a final decision."""
    header = ["tile_row", "tile_col", "x", "y", "valid_pixels", "n_experts", "decision", "class"]
    header += ["confidence", "conflict", "ignorance"]
    header += [f"p_{name}" for name in fusion.legend.class_names]
    write_csv(path, _lines([*header, "final", "ruled", "model_labelled"], fusion, progress))


def _lines(header: list[str], fusion: ImageFusion, progress: Progress) -> Iterator[list[object]]:
    yield list(header)
    fused, counts, ground = fusion.fused, fusion.counts, fusion.image.ground
    names = fusion.legend.class_names
    measures = np.column_stack(
        [fused.confidence, fused.conflict, fused.ignorance, fused.soft_labels]
    )
    grid = Box.of(counts.index.shape)
    for strip in tracked(grid.blocks(16, grid.right), progress):
        rows, cols = np.nonzero(fusion.final.decision[strip.slices])
        rows += strip.top
        # The middle of the part of each tile that lies inside the image.
        down, across = (
            (at * counts.tile + np.minimum((at + 1) * counts.tile, side)) / 2
            for at, side in zip((rows, cols), ground.shape, strict=True)
        )
        xs, ys = ground.to_map @ (across, down)
        distinct = counts.index[rows, cols].tolist()
        figures = {
            at: [
                int(counts.valid[at]),
                int(fused.n_experts[at]),
                int(fused.decision[at]),
                decision_name(int(fused.decision[at]), int(fused.candidates[at]), names),
                *measures[at].round(9).tolist(),
            ]
            for at in set(distinct)
        }
        places = zip(rows.tolist(), cols.tolist(), xs.tolist(), ys.tolist(), strict=True)
        grids = (fusion.final.decision, fusion.final.ruled, fusion.final.model_labelled)
        finals = np.column_stack([grid[rows, cols] for grid in grids])
        for place, at, final in zip(places, distinct, finals.tolist(), strict=True):
            yield [*place, *figures[at], *final]
