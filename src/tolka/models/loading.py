"""Make a model from its config, or from its folder."""

from collections.abc import Callable
from typing import Any

import torch

from tolka.models.convolutional import Convolutional
from tolka.models.decoder import TorchDecoder
from tolka.models.devices import choose_device, choose_dtype
from tolka.models.encoder_decoder import EncoderDecoder
from tolka.models.mask_predict import MaskPredict, MaskPredictDecoder
from tolka.models.recurrent import Recurrent
from tolka.models.swin import Swin
from tolka.models.transformer import Transformer
from tolka.search.decoder import Decoder
from tolka.store.bundle import Bundle
from tolka.store.config import ModelConfig
from tolka.store.weights import Tensors

MODELS: dict[str, Callable[[Any, float], EncoderDecoder]] = {
    "transformer": Transformer,
    "recurrent": Recurrent,
    "convolutional": Convolutional,
    "mask-predict": MaskPredict,
    "swin": Swin,
}


def build(config: ModelConfig, dropout: float = 0.0) -> EncoderDecoder:
    """A new model, with random weights drawn from PyTorch's global seed."""
    return MODELS[config.architecture](config, dropout)


def load(
    bundle: Bundle,
    device: str | torch.device = "auto",
    precision: str = "float32",
    dropout: float = 0.0,
) -> EncoderDecoder:
    """A stored model, ready to translate."""
    device = choose_device(str(device))
    dtype = choose_dtype(precision, device)
    return with_weights(bundle.config, bundle.tensors(), device, dtype, dropout)


def with_weights(
    config: ModelConfig,
    tensors: Tensors,
    device: torch.device,
    dtype: torch.dtype = torch.float32,
    dropout: float = 0.0,
) -> EncoderDecoder:
    with torch.device("meta"):  # shapes alone, so that no weight is drawn only to be replaced
        model = build(config, dropout)
    weights = {
        name: torch.tensor(array, dtype=dtype, device=device) for name, array in tensors.items()
    }
    model.load_state_dict(weights, assign=True)
    return model.to(device).eval()


def decoder_for(model: EncoderDecoder, end_token: int) -> Decoder:
    """The `Decoder` through which search runs this model, which must be in eval mode."""
    if isinstance(model, MaskPredict):
        return MaskPredictDecoder(model, end_token)
    return TorchDecoder(model)
