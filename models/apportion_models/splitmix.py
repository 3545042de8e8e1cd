"""Counter-based random numbers: a draw depends on its key and its counter, and on nothing else."""

import numpy as np

from apportion_models.jit import Real, portable

# SplitMix64's increment and multipliers (Steele, Lea and Flood, 2014; Stafford's variant 13).
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)
_PER_24_BITS = np.float32(2.0**-24)


@portable
def subkey(key: Real, counter: Real) -> Real:
    """64 random bits, which also serve as the key of a new stream."""
    bits = np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * _INCREMENT
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31))


@portable
def uniform(key: Real, counter: Real) -> Real:
    """A float32 in [0, 1)."""
    return np.float32(np.int32(subkey(key, counter) >> np.uint64(40))) * _PER_24_BITS


@portable
def below(key: Real, counter: Real, bound: Real) -> Real:
    """A whole number in [0, bound)."""
    return np.int64(((subkey(key, counter) >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))
