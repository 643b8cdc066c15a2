from tests.project.conftest import _in_a_scratch_folder, blank, painted, refused, run  # noqa: F401
