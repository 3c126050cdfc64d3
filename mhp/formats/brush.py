"""Label Studio's brush masks: a run-length encoded bit stream of RGBA pixels.

The header has the value count (32 bits), the word size minus 1 (5 bits), and four widths minus 1
(4 bits each). A record has a repeat flag (1 bit), the index of a width (2 bits), its length minus 1
(in that width), and then one word to repeat or that many literal words.
"""

import io

import numpy as np

from mhp.core.geometry import Shape
from mhp.data.ground_truth import compute_run_lengths, encode_runs

LENGTH_WIDTHS = (3, 4, 8, 16)
MAX_RUN_LENGTH = 2 ** LENGTH_WIDTHS[-1]


def encode_brush(mask: np.ndarray) -> list[int]:
    """The bytes for an (H, W) bool mask."""
    header = f"{4 * mask.size:032b}{8 - 1:05b}" + "".join(f"{n - 1:04b}" for n in LENGTH_WIDTHS)
    starts, values = encode_runs(mask)
    lengths = 4 * compute_run_lengths(starts, mask.size)
    bits = header + "".join(
        f"111{min(MAX_RUN_LENGTH, length - offset) - 1:016b}{255 * value:08b}"
        for length, value in zip(lengths.tolist(), values.tolist(), strict=True)
        for offset in range(0, length, MAX_RUN_LENGTH)
    )
    return np.packbits(np.frombuffer(bits.encode(), np.uint8) == ord("1")).tolist()


def decode_brush(content: bytes, shape: Shape) -> np.ndarray:
    """(H, W) bool, where alpha passes half its maximum. Raises `ValueError` for another shape."""
    stream = io.BytesIO((np.unpackbits(np.frombuffer(content, np.uint8)) + ord("0")).tobytes())

    def read_bits(count: int) -> int:
        if len(bits := stream.read(count)) < count:
            raise ValueError("a brush mask is truncated")
        return int(bits, 2)

    value_count, word_size = read_bits(32), read_bits(5) + 1
    widths = [read_bits(4) + 1 for _ in range(4)]
    if value_count != 4 * shape[0] * shape[1] or word_size > 8:
        raise ValueError(f"a brush mask does not fit its {shape[1]}x{shape[0]} image")
    values = bytearray()
    while len(values) < value_count:
        is_repeated, length = read_bits(1), read_bits(widths[read_bits(2)]) + 1
        if is_repeated:
            values += bytes([read_bits(word_size)]) * length
        else:
            values += bytes(read_bits(word_size) for _ in range(length))
    alpha = np.frombuffer(values, np.uint8)[3:value_count:4].reshape(shape)
    return alpha > alpha.max() // 2
