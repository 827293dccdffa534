"""Gives NumPy the buffers of an Arrow string array, without a copy."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def string_buffers(strings: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """String i is `text[offsets[i] : offsets[i + 1]]`."""
    _, offsets, text = strings.buffers()
    return np.frombuffer(offsets, np.int32, len(strings) + 1, 4 * strings.offset), np.frombuffer(text or b"", np.uint8)
