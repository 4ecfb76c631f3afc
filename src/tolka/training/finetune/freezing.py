"""Keeps an encoder's lower layers as they are, so that no gradient has to pass through them."""

from functools import partial

from torch import Tensor, nn

from tolka.models.encoder_decoder import EncoderDecoder
from tolka.models.swin import SwinEncoder
from tolka.models.transformer import Transformer


def freeze_lower_layers(model: EncoderDecoder, count: int, new_tokens: int) -> None:
    """Freeze the first `count` layers of the encoder, and all that lies below them."""
    encoder = model.get_submodule("encoder")
    # Modules are listed in the order of their use, and each layer begins with its attention.
    layers = 0
    for name, module in encoder.named_modules():
        layers += name.endswith(".self_attention")
        if layers > count:
            break
        for parameter in module.parameters(recurse=False):
            parameter.requires_grad_(False)
    if isinstance(encoder, SwinEncoder):  # which lists its merges after all stages
        for merge, stage in zip(encoder.merges, encoder.stages[1:], strict=True):
            if not next(stage.parameters()).requires_grad:
                merge.requires_grad_(False)
    if model.front_end:
        model.front_end.requires_grad_(False)
    else:
        model.embedding.requires_grad_(False)
        # Several workers need a gradient for the new rows in every step, which a decoder that
        # shares the table gives them.
        is_shared = isinstance(model, Transformer) and model.target_embedding is None
        if new_tokens and model.device.type == "cpu" and is_shared:
            first_new = model.config.vocabulary_size - new_tokens
            model.embedding.register_forward_hook(partial(_detach_known_tokens, first_new))


def _detach_known_tokens(
    first_new: int, _: nn.Module, inputs: tuple[Tensor], embedded: Tensor
) -> Tensor:
    """The rows of new tokens still learn, but most batches have none."""
    return embedded if (inputs[0] >= first_new).any() else embedded.detach()
