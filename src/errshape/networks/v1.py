"""The basic V1-like model of Pinto, Cox and DiCarlo (2008)."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy import fft, ndimage

from errshape.data import Floats
from errshape.networks.images import as_grey

LONGEST_EDGE = 150
ORIENTATIONS = 16
PERIODS = (2, 3, 4, 6, 11, 18)
FILTER_RADIUS = 21
POOL_RADIUS = 8
GRID = 30


def v1_response(image: ArrayLike) -> Floats:
    """Responses of a bank of normalised, thresholded and pooled Gabor filters.

    This is the basic model of Pinto, Cox and DiCarlo (2008), with the parameters of their program
    v1like. The image is blurred over 3 x 3 and standardised. Each pixel loses the mean of its 3 x 3
    neighbourhood, and is divided by that neighbourhood's norm where this passes 1. It is filtered
    by 96 Gabors of 43 x 43, with periods of 2, 3, 4, 6, 11 and 18. The responses are clipped to
    [0, 1], normalised likewise over all 96 maps together, and summed over 17 x 17.

    Parameters
    ----------
    image
        From 0 to 1, of shape (height, width) or (height, width, 3). It is made grey and its
        longest edge is scaled to 150 pixels.

    Returns
    -------
    ndarray
        Shape (6 periods, 16 orientations, 30, 30). Orientation 0 answers to vertical stripes, and
        each next one is turned clockwise by 180 / 16 degrees.

    Examples
    --------
    >>> v1_response(np.eye(40)).shape
    (6, 16, 30, 30)
    """
    grey = ndimage.uniform_filter(_scaled(as_grey(image)), 3)
    # The floor keeps the rounding errors of a blank image from becoming a pattern.
    grey = (grey - grey.mean()) / max(grey.std(), 1e-4)
    filtered = _filtered(_normalised(grey[None])[0])
    responses = _normalised(np.clip(filtered, 0, 1))
    pooled = _pooling(grey.shape[0]) @ responses @ _pooling(grey.shape[1]).T
    return pooled.reshape(len(PERIODS), ORIENTATIONS, GRID, GRID)


def gabor_bank() -> Floats:
    """The 96 filters of 43 x 43 pixels, each with mean 0 and norm 1."""
    y, x = np.indices((2 * FILTER_RADIUS + 1,) * 2) - FILTER_RADIUS
    angles = np.pi * np.arange(ORIENTATIONS)[:, None, None] / ORIENTATIONS
    across = x * np.cos(angles) + y * np.sin(angles)
    # The phase is 0 at the filter's corner, as in the authors' program.
    across += FILTER_RADIUS * (np.cos(angles) + np.sin(angles))
    waves = np.concatenate([np.cos(2 * np.pi * across / period) for period in PERIODS])
    bank = waves * np.exp(-(x**2 + y**2) / (2 * FILTER_RADIUS**2))
    bank -= bank.mean(axis=(1, 2), keepdims=True)
    return bank / np.linalg.norm(bank, axis=(1, 2), keepdims=True)


def _scaled(grey: Floats) -> Floats:
    height, width = (max(1, round(side * LONGEST_EDGE / max(grey.shape))) for side in grey.shape)
    image = Image.fromarray(grey.astype(np.float32))
    return np.asarray(image.resize((width, height), Image.Resampling.BICUBIC), np.float64)


def _normalised(maps: Floats) -> Floats:
    """Less the mean of a 3 x 3 neighbourhood in all the maps, over its norm where that passes 1."""
    mean = ndimage.uniform_filter(maps.mean(axis=0), 3)
    variance = ndimage.uniform_filter(np.square(maps).mean(axis=0), 3) - mean**2
    return (maps - mean) / np.sqrt(np.maximum(9 * len(maps) * variance, 1))


def _filtered(grey: Floats) -> Floats:
    height, width = grey.shape
    padded = tuple(fft.next_fast_len(side + FILTER_RADIUS, real=True) for side in grey.shape)
    padded = tuple(max(side, 2 * FILTER_RADIUS + 1) for side in padded)
    full = fft.irfft2(fft.rfft2(grey.astype(np.float32), padded) * _spectra(padded), padded)
    return full[:, FILTER_RADIUS : FILTER_RADIUS + height, FILTER_RADIUS : FILTER_RADIUS + width]


@lru_cache(maxsize=4)
def _spectra(shape: tuple[int, ...]) -> NDArray[np.complex64]:
    return fft.rfft2(gabor_bank().astype(np.float32), shape)


def _pooling(side: int) -> Floats:
    """The matrix that sums 17 pixels about each of 30 evenly spaced ones."""
    centres = np.rint(np.linspace(0, side - 1, GRID))
    return (np.abs(centres[:, None] - np.arange(side)) <= POOL_RADIUS).astype(np.float32)
