"""The file from which a run resumes."""

import io
import pickle
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from apportion.atomic import write_atomically
from apportion_training.recipes import TrainingError
from apportion_training.trainer import Trainer

FORMAT = 1


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    identity: Mapping[str, Any]
    """What must be the same for a run to be continued."""

    def save(self, trainer: Trainer) -> None:
        state = {"format": FORMAT, "identity": dict(self.identity), "state": trainer.state_dict()}
        torch.save(state, content := io.BytesIO())
        write_atomically(self.path, content.getvalue())

    def restore(self, trainer: Trainer) -> None:
        """It does nothing if there is no file yet."""
        if not self.path.exists():
            return
        saved = self._read()
        if saved["format"] != FORMAT:
            raise TrainingError(
                f"{self.path} has format {saved['format']}; this version reads format {FORMAT}"
            )
        for field, value in self.identity.items():
            if (theirs := saved["identity"][field]) != value:
                cause = f"{field} {theirs}, not {value}" if isinstance(value, int) else None
                raise TrainingError(
                    f"{self.path} is of a run with {cause or f'different {field}'}; "
                    "repeat that run's command, or use another folder"
                )
        trainer.load_state_dict(saved["state"])

    def _read(self) -> dict[str, Any]:
        damaged = TrainingError(f"{self.path} is damaged; delete it to start anew")
        try:
            with zipfile.ZipFile(self.path) as archive:  # torch does not check its own checksums.
                if archive.testzip():
                    raise damaged
            saved = torch.load(self.path, "cpu", weights_only=True)
        except zipfile.BadZipFile, RuntimeError, EOFError, pickle.UnpicklingError:
            raise damaged from None
        if not isinstance(saved, dict) or "format" not in saved:
            raise damaged
        return saved
