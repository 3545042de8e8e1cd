"""A network's weights in a bundle, for fine-tuning."""

import io

import numpy as np
import torch
from torch import nn

from apportion_models.bundle import Bundle
from apportion_training.registry import TRAINABLE


def export_weights(network: nn.Module) -> bytes:
    arrays = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    np.savez(content := io.BytesIO(), allow_pickle=False, **arrays)
    return content.getvalue()


def import_network(bundle: Bundle) -> nn.Module:
    network: nn.Module = TRAINABLE[bundle.card["problem"]].family.new_network(
        **bundle.card["network"]
    )
    arrays = np.load(io.BytesIO(bundle.weights))
    network.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
    return network
