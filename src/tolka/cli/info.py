import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from msgspec import structs
from typer import Argument

from tolka.engine.hardware import cpu_name, default_threads
from tolka.store.files import cache_folder
from tolka.store.front_ends import FrontEnd, Spectrogram
from tolka.text.languages import usual_codes
from tolka.text.task import Task

if TYPE_CHECKING:
    from tolka.store.bundle import Bundle
    from tolka.store.generation import Generation

_SIZES = ("encoder_layers", "decoder_layers", "width", "feed_forward", "heads", "head_size")
_SHOWN_APART = ("vocabulary_size", "target_vocabulary_size", "max_length", "front_end", *_SIZES)


def info(
    model: Annotated[str | None, Argument(metavar="MODEL", help="The model to describe.")] = None,
) -> None:
    """Describe a model and this machine.

    Shows the model's shape, languages, parameters and licence, and the CPU kernels in use.
    """
    from tolka.engine.decoder import kernels
    from tolka.pretrained.find import find_model

    machine = {
        "cpu": cpu_name(),
        "threads": str(default_threads()),
        "kernels": kernels(),
        "cache": str(cache_folder()),
    }
    sections = [machine] if model is None else [_describe(find_model(model)), machine]
    print("\n\n".join(map(_table, sections)))


def _describe(model: "Bundle") -> dict[str, str]:
    from tolka.engine.decoder import can_run

    config, tokenizer = model.config, model.tokenizer
    values = structs.asdict(config)
    unusual = [
        field.name
        for field in structs.fields(config)
        if field.name not in _SHOWN_APART and values[field.name] != field.default
    ]
    sizes = dict.fromkeys(f"{len(side):,}" for side in (tokenizer.source, tokenizer.target))
    uses = _front_end_uses(model, config.front_end) if config.front_end else _text_uses(model)
    return {
        "folder": str(model.folder),
        "origin": model.origin,
        "family": model.family,
        "licence": model.licence,
        "from": " ".join(sorted(usual_codes(model.source_languages).values())),
        "to": " ".join(sorted(usual_codes(model.target_languages).values())),
        "tuned on": " to ".join(dict.fromkeys(model.tuned_pair)),
        "parameters": f"{config.parameter_count:,}",
        "shape": _settings({name: values[name] for name in _SIZES if name in values}),
        "settings": _settings({name: values[name] for name in unusual}),
        "vocabulary": f"{' and '.join(sizes)} tokens",
        "longest text": f"{config.max_length:,} tokens",
        **uses,
        "runs in": "the int8 engine, or PyTorch" if can_run(config) else "PyTorch",
    }


def _text_uses(model: "Bundle") -> dict[str, str]:
    translates = bool(model.target_languages)
    tasks = model.tasks if translates else {"": model.generation, **model.tasks}
    return {
        "translation": _task("", model.generation) if translates else "",
        "generation": "\n".join(_task(prefix, search) for prefix, search in tasks.items()),
    }


def _front_end_uses(model: "Bundle", front_end: FrontEnd) -> dict[str, str]:
    uses = {"reads": _source(front_end), model.task.value: _task("", model.generation)}
    if model.task is Task.TRANSCRIPTION:
        translates = model.speech and model.speech.translates
        uses["translation"] = "into English" if translates else "only with --translator"
    return uses


def _source(front_end: FrontEnd) -> str:
    if isinstance(front_end, Spectrogram):
        return (
            f"{front_end.seconds:g} seconds of sound at a time, "
            f"as {front_end.bands} bands at {front_end.rate:,} Hz"
        )
    return (
        f"{'grey' if front_end.channels == 1 else 'colour'} pictures, scaled to "
        f"{'' if front_end.stretched else 'at most '}{front_end.width} by {front_end.height} "
        f"pixels, in patches of {front_end.patch_width} by {front_end.patch_height}"
    )


def _task(prefix: str, search: "Generation") -> str:
    names = ("beam", "length_penalty", "min_length", "max_length", "no_repeat_ngram")
    settings = _settings({name: value for name in names if (value := getattr(search, name))})
    return f"after {prefix!r}: {settings}" if prefix else settings


def _settings(values: Mapping[str, object]) -> str:
    return " ".join(f"{name}={str(value).lower()}" for name, value in values.items())


def _table(rows: Mapping[str, str]) -> str:
    """A row with nothing to say is left out."""
    lines = []
    for label, text in rows.items():
        wrapped = [
            line
            for part in text.splitlines()
            for line in textwrap.wrap(part, 86, break_long_words=False, break_on_hyphens=False)
        ]
        lines += [f"{'' if index else label:14}{line}" for index, line in enumerate(wrapped)]
    return "\n".join(lines)
