import logging
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from tolka.cli.options import MODEL_HELP


def export(
    model: Annotated[str, Argument(metavar="MODEL", help=MODEL_HELP)],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    format: Annotated[
        Literal["transformers"], Option(case_sensitive=False, help="The layout to write.")
    ] = "transformers",
) -> None:
    """Write a model as a checkpoint that transformers loads."""
    from tolka.pretrained.export import export
    from tolka.pretrained.find import find_model

    model_class = export(find_model(model), output)
    logging.getLogger("tolka").info("wrote %s, a %s for %s", output, model_class, format)
