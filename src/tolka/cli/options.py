"""The options that several commands share."""

from typing import Annotated, Literal

from typer import Option

_MODEL = Option(
    "--model",
    "-m",
    metavar="MODEL",
    help="A model folder, a transformers checkpoint folder, or a Hugging Face name.",
)
Model = Annotated[str, _MODEL]
OptionalModel = Annotated[str | None, _MODEL]

_SOURCE = Option("--from", metavar="L", help="The source language, as a BCP 47 tag such as en.")
_TARGET = Option("--to", metavar="L", help="The target language, such as de or zh-Hans.")
Source = Annotated[str | None, _SOURCE]
Target = Annotated[str | None, _TARGET]
RequiredSource = Annotated[str, _SOURCE]
RequiredTarget = Annotated[str, _TARGET]

Prefix = Annotated[
    str | None,
    Option(metavar="TEXT", help="Put before each source line, such as 'summarize: '."),
]
Encoding = Annotated[str, Option(metavar="NAME", help="The encoding of the input files.")]
Json = Annotated[bool, Option("--json", help="Write the result as JSON.")]

Beam = Annotated[
    int | None,
    Option(
        min=1, metavar="N", help="The beam's width; 1 is greedy.  [default: the model's, mostly 4]"
    ),
]

Precision = Annotated[
    Literal["int8", "float32", "bfloat16", "float16"] | None,
    Option(
        case_sensitive=False,
        help="The arithmetic. On a CPU, translating uses int8, which needs no PyTorch.",
    ),
]
Device = Annotated[
    Literal["auto", "cpu", "cuda", "mps"],
    Option(case_sensitive=False, help="Where the model runs."),
]
Threads = Annotated[
    int | None,
    Option(min=1, metavar="N", help="CPU threads to use.  [default: one for each core]"),
]
