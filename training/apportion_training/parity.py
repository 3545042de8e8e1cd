"""What every ONNX export shares: its opset, and a check against the model that it came from."""

import numpy as np

from apportion_training.recipes import TrainingError

OPSET = 18


def require_parity(name: str, exported: np.ndarray, original: np.ndarray) -> None:
    error = np.abs(exported - original).max()
    if not error <= 1e-4 * np.abs(original).max() + 1e-7:
        raise TrainingError(f"the exported {name} differs from the trained one by {error:g}")
