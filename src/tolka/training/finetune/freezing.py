"""Keeps an encoder's lower layers as they are, so that no gradient has to pass through them."""

from tolka.models.encoder_decoder import EncoderDecoder
from tolka.models.swin import SwinEncoder


def freeze_lower_layers(model: EncoderDecoder, count: int) -> None:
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
        # The rows of new tokens still learn, but only from the decoder's side.
        encoder.register_forward_pre_hook(lambda _, inputs: (inputs[0].detach(), *inputs[1:]))
