"""The shapes of the models. One Transformer is the paper's model, T5, Marian, BART or Whisper."""

import math
from typing import Any, Literal, NamedTuple

from msgspec import Struct, structs

from tolka.errors import ConfigError
from tolka.store.front_ends import FrontEnd, Patches, Shapes

Activation = Literal["relu", "gelu", "gelu_tanh", "swish"]
NormPosition = Literal["after", "before"]
PositionKind = Literal["sinusoidal", "learned", "relative", "bucketed", "none"]


class StackShape(NamedTuple):
    """The sizes and settings of a Transformer's encoder, or of its decoder."""

    name: Literal["encoder", "decoder"]
    layers: int
    width: int
    heads: int
    head_size: int
    feed_forward: int
    max_length: int  # positions
    norm_position: NormPosition
    norm_epsilon: float
    embedding_norm: bool
    activation: Activation
    positions: PositionKind

    @property
    def is_decoder(self) -> bool:
        return self.name == "decoder"


# Each of these has a twin, such as `encoder_width`, for an encoder that differs from the decoder.
STACK_SIZES = ("width", "heads", "feed_forward", "head_size")
STACK_SETTINGS = ("norm_position", "norm_epsilon", "embedding_norm", "activation", "positions")


class ModelConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The settings that every architecture has."""

    vocabulary_size: int
    encoder_layers: int = 6
    decoder_layers: int = 6
    width: int = 512
    heads: int = 8
    max_length: int = 512  # tokens on either side
    front_end: FrontEnd | None = None  # for sound or pictures, in place of a source embedding

    def __post_init__(self) -> None:
        self._require_positive("vocabulary_size max_length")
        self._require_positive("encoder_layers decoder_layers width heads")
        if self.front_end and type(self) not in (TransformerConfig, SwinConfig):
            raise ConfigError(f"a {self.architecture} model reads only text; use a transformer")

    @property
    def architecture(self) -> str:
        return next(name for name, kind in ARCHITECTURES.items() if type(self) is kind)

    @property
    def output_size(self) -> int:
        """How many tokens the decoder chooses from."""
        return self.vocabulary_size

    @property
    def attention_heads(self) -> list[tuple[int, int]]:
        """The (layer, head) pairs whose attention over the source a decoder can report."""
        return [(layer, head) for layer in range(self.decoder_layers) for head in range(self.heads)]

    @property
    def is_autoregressive(self) -> bool:
        return True

    @property
    def parameter_count(self) -> int:
        return sum(map(math.prod, self.tensor_shapes().values()))

    @property
    def source_width(self) -> int:
        """The width of the vectors that the encoder reads."""
        return self.width

    @property
    def embedding_width(self) -> int:
        """The embedding is the encoder's, but with a front end only the decoder has tokens."""
        return self.width if self.front_end else self.source_width

    @property
    def feature_width(self) -> int:
        """The width of a row of features."""
        return self.front_end.feature_width if self.front_end else self.source_width

    @property
    def max_source_length(self) -> int:
        """In tokens, or in rows of features."""
        return self.front_end.max_features if self.front_end else self.max_length

    def memory_length(self, source_length: int) -> int:
        """How many vectors the encoder makes of a source."""
        return self.front_end.positions(source_length) if self.front_end else source_length

    def memory_grid(self, source_length: int) -> tuple[int, int]:
        """The rows and columns in which the memory of a picture lies, without any class token."""
        assert isinstance(self.front_end, Patches)
        rows, _ = self.front_end.grid
        return rows, source_length // rows

    def stored_fields(self) -> dict[str, Any]:
        """What config.json holds. Optional fields that are unset are left out, for old releases."""
        sizes = {f"encoder_{size}" for size in STACK_SIZES}
        return {
            name: value
            for name, value in structs.asdict(self).items()
            if value is not None and (value or name not in sizes)
        }

    def tensor_shapes(self) -> Shapes:
        """Every tensor of such a model, as stored in its folder and as PyTorch names it."""
        raise NotImplementedError

    def _require_positive(self, names: str) -> None:
        for name in names.split():
            if getattr(self, name) < 1:
                raise ConfigError(f"{name} is {getattr(self, name)}; use 1 or more")

    def _require_whole_heads(self, other_remedy: str = "") -> None:
        if self.width % self.heads:
            raise ConfigError(
                f"width {self.width} does not split into {self.heads} heads; "
                f"use a multiple of {self.heads}{other_remedy}"
            )


class TransformerConfig(ModelConfig, frozen=True, kw_only=True):
    """The defaults are the base model of "Attention Is All You Need"."""

    target_vocabulary_size: int = 0  # 0: both sides share one vocabulary and one embedding
    feed_forward: int = 2048
    head_size: int = 0  # 0: width over heads
    projections: bool = True  # False: self-attention has no query, key or value matrices
    residual: bool = True

    # The sizes above are the decoder's. The encoder shares each one that is 0 here.
    encoder_width: int = 0  # another width also gives each side its own embedding
    encoder_heads: int = 0
    encoder_feed_forward: int = 0
    encoder_head_size: int = 0  # 0 with its own width or heads: its width over its heads

    norm: Literal["layer", "rms", "none"] = "layer"
    norm_position: NormPosition = "after"  # "before" also ends each stack in a norm
    norm_epsilon: float = 1e-5
    embedding_norm: bool = False
    bias: bool = True  # in every linear map of a layer, and in every norm

    activation: Activation = "relu"
    gated: bool = False  # activation(gate(x)) * expand(x), in place of activation(expand(x))

    positions: PositionKind = "sinusoidal"
    sinusoids: Literal["interleaved", "halves", "halves_inclusive"] = "interleaved"
    first_position: int = 0  # of the sinusoids
    relative_distance: int = 16  # of the relative positions: longer ones count as this one
    buckets: int = 32
    bucket_distance: int = 128  # from here on, all distances share the last bucket

    scale_embedding: bool = True  # by √width
    scale_attention: bool = True  # by 1/√head_size
    scale_output: bool = False  # the decoder's last state, by 1/√width
    tied_output: bool = True
    output_bias: bool = False

    # The encoder shares each of these settings that is None here.
    encoder_norm_position: NormPosition | None = None
    encoder_norm_epsilon: float | None = None
    encoder_embedding_norm: bool | None = None
    encoder_activation: Activation | None = None
    encoder_positions: PositionKind | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("feed_forward relative_distance")
        if not self.head_size:
            self._require_whole_heads(", or set head_size")
            structs.force_setattr(self, "head_size", self.width // self.heads)
        self._require_positive("head_size")
        self._check_encoder_sizes()
        for name in STACK_SETTINGS:
            if getattr(self, f"encoder_{name}") == getattr(self, name):
                structs.force_setattr(self, f"encoder_{name}", None)
        stacks = self.encoder, self.decoder
        if not self.projections and any(s.heads * s.head_size != s.width for s in stacks):
            raise ConfigError("without projections a head is a part of the width; unset head_size")

    def _check_encoder_sizes(self) -> None:
        for size in STACK_SIZES:
            name = f"encoder_{size}"
            if value := getattr(self, name):
                self._require_positive(name)
                # A size that 0 would also give becomes 0, so that equal models have equal configs.
                structs.force_setattr(self, name, 0)
                if getattr(self.encoder, size) != value:
                    structs.force_setattr(self, name, value)
        width, heads = self.encoder.width, self.encoder.heads
        if not self.encoder.head_size:
            raise ConfigError(
                f"the encoder's width {width} does not split into {heads} heads; "
                f"use a multiple of {heads}, or set encoder_head_size"
            )

    @property
    def encoder(self) -> StackShape:
        width, heads = self.encoder_width or self.width, self.encoder_heads or self.heads
        head_size = self.head_size
        if self.encoder_width or self.encoder_heads:
            head_size = 0 if width % heads else width // heads  # 0 is refused
        own = {name: getattr(self, f"encoder_{name}") for name in STACK_SETTINGS}
        return StackShape(
            "encoder",
            self.encoder_layers,
            width,
            heads,
            self.encoder_head_size or head_size,
            self.encoder_feed_forward or self.feed_forward,
            self.memory_length(self.max_source_length),
            **{name: getattr(self, name) if own[name] is None else own[name] for name in own},
        )

    @property
    def decoder(self) -> StackShape:
        sizes = self.width, self.heads, self.head_size, self.feed_forward, self.max_length
        settings = {name: getattr(self, name) for name in STACK_SETTINGS}
        return StackShape("decoder", self.decoder_layers, *sizes, **settings)

    @property
    def source_width(self) -> int:
        return self.encoder_width or self.width

    @property
    def front_end_width(self) -> int:
        """The width of the vectors that a front end makes."""
        return self.source_width

    @property
    def output_size(self) -> int:
        return self.target_vocabulary_size or self.vocabulary_size

    @property
    def has_target_embedding(self) -> bool:
        """False if the decoder uses `embedding`."""
        return bool(self.target_vocabulary_size) or self.embedding_width != self.width

    def tensor_shapes(self) -> Shapes:
        shapes: Shapes = {"embedding.weight": (self.vocabulary_size, self.embedding_width)}
        if self.front_end:
            shapes |= self.front_end.tensor_shapes(self.front_end_width)
        if self.has_target_embedding:
            shapes["target_embedding.weight"] = (self.output_size, self.width)
        if not self.tied_output:
            shapes["output.weight"] = (self.output_size, self.width)
        if self.output_bias:
            shapes["output.bias"] = (self.output_size,)
        return shapes | self._stack_shapes(self.encoder) | self._stack_shapes(self.decoder)

    def _stack_shapes(self, stack: StackShape) -> Shapes:
        side, layers, width, heads, head_size, hidden = stack[:6]
        joined_heads = heads * head_size
        attentions = {"self_attention": width}  # and the width of what each one attends to
        if stack.is_decoder:
            attentions["cross_attention"] = self.source_width
        modules: Shapes = {}
        tables: Shapes = {}
        if stack.embedding_norm:
            modules[f"{side}.embedding_norm"] = (width,)
        for layer in (f"{side}.layers.{index}" for index in range(layers)):
            for attention, context_width in attentions.items():
                if self.projections or attention == "cross_attention":
                    modules[f"{layer}.{attention}.query"] = (joined_heads, width)
                    modules[f"{layer}.{attention}.key"] = (joined_heads, context_width)
                    modules[f"{layer}.{attention}.value"] = (joined_heads, context_width)
                modules[f"{layer}.{attention}.output"] = (width, joined_heads)
                modules[f"{layer}.{attention}_norm"] = (width,)
            if stack.positions == "relative":
                for table in ("key_positions", "value_positions"):
                    distances = 2 * self.relative_distance + 1
                    tables[f"{layer}.self_attention.{table}"] = (distances, head_size)
            if self.gated:
                modules[f"{layer}.feed_forward.gate"] = (hidden, width)
            modules[f"{layer}.feed_forward.expand"] = (hidden, width)
            modules[f"{layer}.feed_forward.contract"] = (width, hidden)
            modules[f"{layer}.feed_forward_norm"] = (width,)
        if stack.norm_position == "before":
            modules[f"{side}.final_norm"] = (width,)
        if self.norm == "none":
            modules = {name: shape for name, shape in modules.items() if not name.endswith("_norm")}

        if stack.positions == "learned":
            tables[f"{side}.positions.weight"] = (stack.max_length, width)
        if stack.positions == "bucketed":
            tables[f"{side}.positions.weight"] = (self.buckets, heads)
        return _weights_and_biases(modules, self.bias) | tables


class MaskPredictConfig(TransformerConfig, frozen=True, kw_only=True):
    """A Transformer that writes all tokens at once, and then revises those it is least sure of."""

    rounds: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("rounds")

    @property
    def attention_heads(self) -> list[tuple[int, int]]:
        return []  # it writes all tokens at once, so no step's attention belongs to one token

    @property
    def is_autoregressive(self) -> bool:
        return False

    def tensor_shapes(self) -> Shapes:
        return super().tensor_shapes() | {
            "mask_embedding.weight": (1, self.width),
            "length_embedding.weight": (2 * self.max_length, self.source_width),
        }


class SwinConfig(TransformerConfig, frozen=True, kw_only=True):
    """A Transformer whose encoder is Swin (Liu et al. 2021).

    The encoder's width and feed-forward size are those of its last stage. Each stage before that
    has half as much, and twice the rows and columns. `encoder_positions` are added to its output.
    """

    stage_layers: tuple[int, ...] = (2, 2, 6, 2)
    stage_heads: tuple[int, ...] = (3, 6, 12, 24)
    window: int = 7  # patches along a side
    # True: windows shift along a line even if it is only one window high. Published ones do not.
    shift_along_lines: bool = True

    def __post_init__(self) -> None:
        counts = *self.stage_layers, *self.stage_heads
        if len(self.stage_layers) != len(self.stage_heads) or min(counts, default=0) < 1:
            raise ConfigError("stage_layers and stage_heads each need 1 or more for every stage")
        structs.force_setattr(self, "encoder_layers", sum(self.stage_layers))
        structs.force_setattr(self, "encoder_heads", self.stage_heads[-1])
        structs.force_setattr(self, "encoder_norm_position", "before")
        if not isinstance(self.front_end, Patches) or self.front_end.positions(0):
            raise ConfigError("Swin reads patches without a class token; set such a front_end")
        super().__post_init__()
        self._require_positive("window")
        if self.encoder.positions in ("relative", "bucketed") or not self.projections:
            raise ConfigError("Swin needs projections, and sinusoidal, learned or no positions")
        merges = len(self.stage_layers) - 1
        multiple = math.lcm(*(n << merges - index for index, n in enumerate(self.stage_heads)))
        if self.source_width % multiple or self.encoder.feed_forward % 2**merges:
            raise ConfigError(
                f"the encoder's sizes do not split into its stages and heads; use a multiple of "
                f"{multiple} for its width, and of {2**merges} for its feed-forward size"
            )

    @property
    def stages(self) -> list[StackShape]:
        last, stages = self.encoder, []
        for index, heads in enumerate(self.stage_heads):
            share = 2 ** (len(self.stage_heads) - 1 - index)
            width, hidden = last.width // share, last.feed_forward // share
            stage = last._replace(layers=self.stage_layers[index], width=width, heads=heads)
            stages.append(stage._replace(head_size=width // heads, feed_forward=hidden))
        return stages

    @property
    def front_end_width(self) -> int:
        return self.stages[0].width

    def memory_grid(self, source_length: int) -> tuple[int, int]:
        rows, columns = super().memory_grid(source_length)
        side = 2 ** (len(self.stage_layers) - 1)
        return -(-rows // side), -(-columns // side)

    def memory_length(self, source_length: int) -> int:
        return math.prod(self.memory_grid(source_length))

    def _stack_shapes(self, stack: StackShape) -> Shapes:
        if stack.is_decoder:
            return super()._stack_shapes(stack)
        shapes = super()._stack_shapes(stack._replace(layers=0))
        norms: Shapes = {"encoder.embedding_norm": (self.front_end_width,)}
        for index, stage in enumerate(self.stages):
            own = f"encoder.stages.{index}"
            for name, shape in super()._stack_shapes(stage).items():
                if ".layers." in name:
                    shapes[name.replace("encoder", own)] = shape
            for layer in range(stage.layers):
                offsets = (2 * self.window - 1) ** 2
                shapes[f"{own}.layers.{layer}.self_attention.offset_bias"] = (offsets, stage.heads)
            if index:
                norms[f"encoder.merges.{index - 1}.norm"] = (2 * stage.width,)
                shapes[f"encoder.merges.{index - 1}.reduce.weight"] = (stage.width, 2 * stage.width)
        return shapes | _weights_and_biases(norms)


class RecurrentConfig(ModelConfig, frozen=True, kw_only=True):
    """A recurrent encoder and decoder. The plain cell is named after its activation."""

    encoder_layers: int = 1
    decoder_layers: int = 1
    heads: int = 1
    cell: Literal["tanh", "sigmoid", "relu", "lstm", "gru"] = "lstm"
    bidirectional: bool = False  # of the encoder; each direction then has half the width
    attention: bool = False  # False: the decoder sees only the encoder's last state

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_whole_heads()
        if self.bidirectional and self.width % 2:
            raise ConfigError(f"width {self.width} does not split in two directions; make it even")

    @property
    def attention_heads(self) -> list[tuple[int, int]]:
        return [(0, head) for head in range(self.heads) if self.attention]

    def tensor_shapes(self) -> Shapes:
        width, gates = self.width, {"lstm": 4, "gru": 3}.get(self.cell, 1)
        encoders = ["encoder", "backward_encoder"] if self.bidirectional else ["encoder"]
        cells = {  # the size of each one's input, and of its output
            f"{encoder}.{index}": (width, width // len(encoders))
            for encoder in encoders
            for index in range(self.encoder_layers)
        } | {f"decoder.{index}": (2 * width, width) for index in range(self.decoder_layers)}
        modules: Shapes = {"combine": (width, 2 * width), "final_norm": (width,)}
        for name, (inputs, outputs) in cells.items():
            modules[f"{name}.input"] = (gates * outputs, inputs)
            modules[f"{name}.recurrent"] = (gates * outputs, outputs)
        for index in range(self.decoder_layers):
            modules[f"bridges.{index}"] = (width, width)
        if self.attention:
            modules |= _attention_modules("attention", width)
        return {"embedding.weight": (self.vocabulary_size, width)} | _weights_and_biases(modules)


class ConvolutionalConfig(ModelConfig, frozen=True, kw_only=True):
    """Stacks of gated, dilated convolutions. Each layer of the decoder attends to the source."""

    kernel_size: int = 3
    dilation_cycle: int = 3  # dilations run 1, 2, 4… for this many layers, and then start again

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("kernel_size dilation_cycle")
        self._require_whole_heads()

    def tensor_shapes(self) -> Shapes:
        width = self.width
        modules: Shapes = {}
        tables: Shapes = {"embedding.weight": (self.vocabulary_size, width)}
        for side, layers in (("encoder", self.encoder_layers), ("decoder", self.decoder_layers)):
            tables[f"{side}.positions.weight"] = (self.max_length, width)
            modules[f"{side}.final_norm"] = (width,)
            for layer in (f"{side}.layers.{index}" for index in range(layers)):
                modules[f"{layer}.norm"] = (width,)
                modules[f"{layer}.convolution"] = (2 * width, self.kernel_size * width)
                modules[f"{layer}.output"] = (width, width)
                if side == "decoder":
                    modules[f"{layer}.attention_norm"] = (width,)
                    modules |= _attention_modules(f"{layer}.attention", width)
        return tables | _weights_and_biases(modules)


ARCHITECTURES: dict[str, type[ModelConfig]] = {
    "transformer": TransformerConfig,
    "recurrent": RecurrentConfig,
    "convolutional": ConvolutionalConfig,
    "mask-predict": MaskPredictConfig,
    "swin": SwinConfig,
}


def _attention_modules(name: str, width: int) -> Shapes:
    return {f"{name}.{part}": (width, width) for part in ("query", "key", "value", "output")}


def _weights_and_biases(modules: Shapes, bias: bool = True) -> Shapes:
    weights = {f"{name}.weight": shape for name, shape in modules.items()}
    return weights | {f"{name}.bias": shape[:1] for name, shape in modules.items() if bias}
