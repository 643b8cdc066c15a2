"""Short names for the array types in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
ClassSets = NDArray[np.uint32]  # bit X - 1 stands for class X

Rows = slice | Integers  # some rows of a table
