"""The settings of what stands before the encoder of a model that reads sound or pictures.

A front end has two halves. The first has no weights, and turns a recording or a picture into rows
of features. The second is learned: linear maps from those rows to the encoder's first vectors.
"""

from typing import Literal

from msgspec import Struct

from tolka.errors import ConfigError

Shapes = dict[str, tuple[int, ...]]

CONVOLUTION_TAPS = 3  # the frame before, the frame itself, and the frame after
CONVOLUTION_STRIDE = 2  # of the second convolution


class _FrontEnd(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind"):
    def _require_positive(self, names: str) -> None:
        for name in names.split():
            if getattr(self, name) < 1:
                raise ConfigError(f"front_end.{name} is {getattr(self, name)}; use 1 or more")


class Spectrogram(_FrontEnd, frozen=True, kw_only=True, tag="spectrogram"):
    """Log-mel frames, and two convolutions that halve their number. The defaults are Whisper's."""

    bands: int = 80
    rate: int = 16_000  # samples a second
    window: int = 400  # samples in a frame
    hop: int = 160  # samples from one frame to the next
    frames: int = 3000  # the most that the model reads at once
    padded: bool = True  # a shorter sound is filled up with silence to that many frames

    def __post_init__(self) -> None:
        self._require_positive("bands rate window hop frames")

    @property
    def feature_width(self) -> int:
        return self.bands

    @property
    def max_features(self) -> int:
        return self.frames

    @property
    def samples(self) -> int:
        """The length of the longest sound that the model reads at once."""
        return self.frames * self.hop

    @property
    def seconds(self) -> float:
        return self.samples / self.rate

    @property
    def position_seconds(self) -> float:
        """The time from one of the encoder's positions to the next."""
        return CONVOLUTION_STRIDE * self.hop / self.rate

    def positions(self, features: int) -> int:
        """How many vectors the encoder gets for so many rows of features."""
        return -(-features // CONVOLUTION_STRIDE)

    def tensor_shapes(self, width: int) -> Shapes:
        """A convolution is a linear map of its taps side by side, the earliest first."""
        return {
            "front_end.first.weight": (width, CONVOLUTION_TAPS * self.bands),
            "front_end.first.bias": (width,),
            "front_end.second.weight": (width, CONVOLUTION_TAPS * width),
            "front_end.second.bias": (width,),
        }


class Patches(_FrontEnd, frozen=True, kw_only=True, tag="patches"):
    """A picture cut into patches, and one linear map of each. The defaults are ViT's.

    A patch's values are in the order channel, row, column.
    """

    height: int = 224  # pixels
    width: int = 224
    patch_height: int = 16
    patch_width: int = 16
    channels: Literal[1, 3] = 3
    # True: every picture is stretched to the full size, and its patches come row by row.
    # False: it keeps its proportions up to the full width, and its patches come column by column,
    # so that a patch's position does not depend on the width.
    stretched: bool = True
    centred: bool = False  # True: a line's writing is first brought to one place, size and shade
    resampling: Literal["nearest", "bilinear", "bicubic", "lanczos"] = "bilinear"
    mean: tuple[float, ...] = (0.5,)  # of values from 0 to 1: one for all channels, or one for each
    deviation: tuple[float, ...] = (0.5,)
    class_token: bool = True  # a learned vector before the first patch
    distillation_token: bool = False  # DeiT's second one, after the class token

    def __post_init__(self) -> None:
        self._require_positive("height width patch_height patch_width")
        if self.height % self.patch_height or self.width % self.patch_width:
            raise ConfigError(
                f"a picture {self.width} wide and {self.height} high does not split into patches "
                f"{self.patch_width} wide and {self.patch_height} high; use multiples of those"
            )
        counts = {len(self.mean), len(self.deviation)}
        if not counts <= {1, self.channels} or min(self.deviation) <= 0:
            raise ConfigError(
                "front_end needs one mean and one positive deviation, or one for each channel"
            )

    @property
    def grid(self) -> tuple[int, int]:
        """The rows and columns of patches in a picture of the full size."""
        return self.height // self.patch_height, self.width // self.patch_width

    @property
    def leading_tokens(self) -> list[str]:
        """The names of the learned vectors before the first patch."""
        return [name for name in ("class_token", "distillation_token") if getattr(self, name)]

    @property
    def feature_width(self) -> int:
        return self.channels * self.patch_height * self.patch_width

    @property
    def max_features(self) -> int:
        rows, columns = self.grid
        return rows * columns

    def positions(self, features: int) -> int:
        """How many vectors the encoder gets for so many rows of features."""
        return len(self.leading_tokens) + features

    def tensor_shapes(self, width: int) -> Shapes:
        shapes: Shapes = {
            "front_end.projection.weight": (width, self.feature_width),
            "front_end.projection.bias": (width,),
        }
        return shapes | {f"front_end.{name}": (width,) for name in self.leading_tokens}


FrontEnd = Spectrogram | Patches
