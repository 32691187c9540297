"""A network's weights as arrays, and back."""

import torch
from torch import nn

from tabunite.bundle import Arrays


def weights_of(network: nn.Module) -> Arrays:
    return {name: tensor.detach().cpu().numpy() for name, tensor in network.state_dict().items()}


def load_weights(network: nn.Module, arrays: Arrays) -> None:
    weights = {name: torch.from_numpy(array) for name, array in arrays.items()}
    if any(weights[name].dtype != tensor.dtype for name, tensor in network.state_dict().items()):
        raise TypeError("a weight is not of the network's dtype")  # torch would quietly cast it
    network.load_state_dict(weights)
