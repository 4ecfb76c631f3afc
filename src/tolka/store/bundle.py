"""A model's folder: config.json, the weights and the tokenizer."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from tolka.errors import ConfigError, ModelError
from tolka.store.config import ARCHITECTURES, STACK_SETTINGS, ModelConfig
from tolka.store.files import staged
from tolka.store.front_ends import Spectrogram
from tolka.store.generation import Generation
from tolka.store.speech import Speech
from tolka.store.weights import Tensors, WeightFile, check_names, check_shapes, write_weights
from tolka.text.edits import Span
from tolka.text.languages import is_language, script
from tolka.text.task import Task
from tolka.text.tokenizer import Tokenizer

FORMAT_VERSION = 2
# A model with none of these is written in format 1, which older releases read.
_FORMAT_2_FIELDS = {"front_end", *(f"encoder_{name}" for name in STACK_SETTINGS)}
CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
SOURCE_ONLY_FILE = "source_only.json"  # optional

# What a model for each task does, and how to run it.
_TEXT_USE = "reads text", "tolka translate or tolka generate, or tolka.load"
_USES = {
    Task.TRANSCRIPTION: ("transcribes speech", "tolka transcribe, or tolka.load_transcriber"),
    Task.READING: ("reads pictures", "tolka read, or tolka.load_reader"),
}
# Whisper writes a space before its first word, except in these scripts.
_UNSPACED_SCRIPTS = ("Hans", "Hant", "Jpan", "Thai", "Laoo", "Mymr", "Khmr", "Tibt")


class LanguageTag(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a model is told a language. A source's tag comes before the target's."""

    text: str = ""  # put before the source text, as T5's "translate English to " and "German: "
    source_tokens: tuple[int, ...] = ()  # put before the source's tokens, as Marian's >>deu<<
    target_tokens: tuple[int, ...] = ()  # forced at the start of the output, as NLLB's deu_Latn


@dataclass(frozen=True)
class Direction:
    """What a model reads and writes for one pair of languages, or one task."""

    task: Task
    tokenizer: Tokenizer
    generation: Generation
    prefix: str
    tags: tuple[int, ...]
    target: str = ""  # as in `targets`; none with a prefix, which may ask for any language
    target_prefix: str = ""  # the space before Whisper's first word

    def encode_source(self, text: str) -> list[int]:
        """All that the encoder reads: the tags, the prefix, the text and the end token."""
        vocabulary = self.tokenizer.source
        return [*self.tags, *vocabulary.encode(self.prefix + text), vocabulary.end]

    def locate_source(self, text: str) -> tuple[list[int], list[Span]]:
        """The ids of `encode_source`, and where each is in the text; (0, 0) if it is not."""
        vocabulary, shift = self.tokenizer.source, len(self.prefix)
        ids, spans = vocabulary.locate(self.prefix + text)
        spans = [(max(start - shift, 0), max(end - shift, 0)) for start, end in spans]
        return [*self.tags, *ids, vocabulary.end], [(0, 0)] * len(self.tags) + spans + [(0, 0)]

    def encode_target(self, text: str) -> list[int]:
        """The ids that follow the start and forced tokens of `generation`, with no end token."""
        return self.tokenizer.target.encode(text and self.target_prefix + text)


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """All of a model but its weights."""

    config: ModelConfig
    tokenizer: Tokenizer
    generation: Generation
    sources: Mapping[str, LanguageTag]  # by BCP 47 tag; each goes with every target
    targets: Mapping[str, LanguageTag]  # none with a front end, which writes its source's language
    tuned_pair: tuple[str, ...] = ()  # the source and target that it was last tuned on, if any
    tasks: Mapping[str, Generation] = field(default_factory=dict)  # for src to tgt, by prefix
    family: str = ""  # of the checkpoint that it comes from, if any
    origin: str = ""
    licence: str = ""
    source_only: tuple[int, ...] = ()  # tokens that its corpus never had in a target
    speech: Speech | None = None  # a speech model without it writes plain text, with no times

    @property
    def task(self) -> Task:
        """What the model is for. One that translates may generate as well."""
        if front_end := self.config.front_end:
            return Task.TRANSCRIPTION if isinstance(front_end, Spectrogram) else Task.READING
        return Task.TRANSLATION if self.language_pairs else Task.GENERATION

    def require(self, task: Task) -> None:
        """Refuse a model that reads another kind of source, and say what runs it."""
        own, wanted = (_USES.get(one, _TEXT_USE) for one in (self.task, task))
        if own != wanted:
            raise ModelError(
                f"the model {own[0]}; use it with {own[1]} in Python, "
                f"or name a model that {wanted[0]}"
            )

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The keys of `sources` and `targets` that go together."""
        pairs = [(source, target) for source in self.sources for target in self.targets]
        return [(source, target) for source, target in pairs if source != target] or pairs

    @property
    def source_languages(self) -> list[str]:
        """The keys of `sources` that are languages. A model that names none has only src."""
        return list(filter(is_language, self.sources))

    @property
    def target_languages(self) -> list[str]:
        return list(filter(is_language, self.targets))

    @property
    def language_pairs(self) -> list[tuple[str, str]]:
        """The pairs that have a language on both sides."""
        return [pair for pair in self.pairs if all(map(is_language, pair))]

    def direction(self, source: str, target: str, prefix: str = "") -> Direction:
        """The direction for a key of `sources` and one of `targets`, or for src and tgt."""
        self.require(Task.TRANSLATION)
        task, generation = Task.of(source, target), self.generation
        if task is Task.GENERATION:
            generation = self.tasks.get(prefix.strip(), self.tasks.get("", generation))
        elif source not in self.sources or target not in self.targets:
            raise ModelError(
                f"the model does not translate {source} to {target}; "
                "tolka info MODEL lists its languages"
            )
        first = self.sources.get(source, LanguageTag())
        second = self.targets.get(target, LanguageTag())
        forced = generation.forced_tokens + first.target_tokens + second.target_tokens
        direction = Direction(
            task,
            self.tokenizer,
            structs.replace(generation, forced_tokens=forced),
            prefix or first.text + second.text,
            self.tokenizer.source.table.start + first.source_tokens + second.source_tokens,
            "" if prefix else target,
        )
        if prefix and len(direction.encode_source("")) >= self.config.max_length:
            raise ConfigError(
                f"the prefix alone fills the model's {self.config.max_length} tokens; shorten it"
            )
        return direction

    def transcription(
        self, language: str | None = None, *, translate: bool = False, timestamps: bool = False
    ) -> Direction:
        """The direction that writes down a recording or a picture, in a key of `sources`.

        The language may be left out where the model is not told it.
        """
        tag = self.sources.get(language or "")
        if tag is None and any(tag.target_tokens for tag in self.sources.values()):
            raise ModelError(
                f"the model must be told one of its languages, not {language}; "
                "tolka info MODEL lists them"
            )
        if translate and not (self.speech and self.speech.translates):
            raise ModelError(
                "the model was not trained to translate speech; name a text model with "
                "--translator, or use a model such as openai/whisper-small"
            )
        forced = self.generation.forced_tokens + (tag.target_tokens if tag else ())
        written, space = "en" if translate else language or "", ""
        if self.speech:
            forced += self.speech.task_tokens(translate=translate, timestamps=timestamps)
            space = "" if written and script(written) in _UNSPACED_SCRIPTS else " "
        generation = structs.replace(self.generation, forced_tokens=forced)
        return Direction(self.task, self.tokenizer, generation, "", (), written, space)

    def check(self) -> None:
        """Refuse a vocabulary or a token id that does not fit the embeddings."""
        tags = [*self.sources.values(), *self.targets.values()]
        read = [token for tag in tags for token in tag.source_tokens]
        written = [*self.source_only, *(token for tag in tags for token in tag.target_tokens)]
        if self.speech:
            written += self.speech.tokens
            if strays := set(self.speech.alignment_heads) - set(self.config.attention_heads):
                raise ConfigError(f"the decoder has no alignment head {min(strays)}")
        for search in (self.generation, *self.tasks.values()):
            if search.beam < 1:
                raise ConfigError(f"beam is {search.beam}, not 1 or more")
            written += [search.start_token, search.end_token]
            written += search.forced_tokens + search.banned_tokens
        for side, vocabulary, rows, tokens in (
            ("source", self.tokenizer.source, self.config.vocabulary_size, read),
            ("target", self.tokenizer.target, self.config.output_size, written),
        ):
            if len(vocabulary) != rows:
                raise ConfigError(
                    f"the {side} vocabulary has {len(vocabulary)} tokens and its embedding {rows}"
                )
            if outside := [token for token in tokens if not 0 <= token < rows]:
                raise ConfigError(f"id {outside[0]} is outside the {rows} {side} tokens")


@dataclass(frozen=True, kw_only=True)
class Bundle(Manifest):
    """A model's folder, checked. Its weights are read only when they are asked for."""

    folder: Path
    _weights: WeightFile

    @classmethod
    def open(cls, folder: Path | str) -> "Bundle":
        folder = Path(folder)
        try:
            stored = _read_config(folder / CONFIG_FILE)
            bundle = cls(
                config=msgspec.convert(stored.model, ARCHITECTURES[stored.architecture]),
                tokenizer=Tokenizer.read(folder, stored.tokenizer),
                **{name: getattr(stored, name) for name in _COPIED},
                speech=stored.speech or None,
                source_only=_read_source_only(folder / SOURCE_ONLY_FILE),
                folder=folder,
                _weights=WeightFile(folder / WEIGHTS_FILE),
            )
            bundle.check()
        except OSError as error:
            raise ModelError(
                f"{error.filename}: {error.strerror}; name the whole folder of a model"
            ) from None
        except (ConfigError, msgspec.ValidationError) as error:
            raise ModelError(
                f"{folder / CONFIG_FILE}: {error}; restore the file or copy the model again"
            ) from None
        check_shapes(bundle._weights.shapes, bundle.config.tensor_shapes(), folder)
        return bundle

    @property
    def weight_files(self) -> list[Path]:
        return [self._weights.path]

    @property
    def fingerprint(self) -> str:
        """Identifies the weights that were opened. It differs for any that replace them."""
        return self._weights.fingerprint

    def tensors(self) -> Tensors:
        """The weights by name. Each look-up reads a new array."""
        return self._weights


def write_bundle(folder: Path, manifest: Manifest, tensors: Tensors) -> None:
    """Write a model. In an existing folder, other files stay and ours are replaced atomically.

    A reader therefore gets the old weights or the new ones, however often training replaces them.
    """
    manifest.check()
    shapes = manifest.config.tensor_shapes()
    check_names(tensors, shapes, "the model")
    if not folder.exists():
        with staged(folder) as temporary:
            temporary.mkdir()
            write_bundle(temporary, manifest, tensors)
        return

    with staged(folder / WEIGHTS_FILE) as temporary:
        write_weights(temporary, shapes, tensors)
    model = manifest.config.stored_fields()
    stored = _StoredConfig(
        format_version=1 if _FORMAT_2_FIELDS.isdisjoint(model) else 2,
        architecture=manifest.config.architecture,
        model=model,
        tokenizer=manifest.tokenizer.kinds(),
        speech=manifest.speech or msgspec.UNSET,
        **{name: getattr(manifest, name) for name in _COPIED},
    )
    config = json.dumps(msgspec.to_builtins(stored), indent=2, ensure_ascii=False) + "\n"
    files = manifest.tokenizer.files()
    if manifest.source_only:
        files[SOURCE_ONLY_FILE] = msgspec.json.encode(manifest.source_only)
    else:
        (folder / SOURCE_ONLY_FILE).unlink(missing_ok=True)
    # config.json comes last, since it is what makes a folder a model.
    for name, content in (files | {CONFIG_FILE: config.encode()}).items():
        with staged(folder / name) as temporary:
            temporary.write_bytes(content)


class _StoredConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The layout of config.json."""

    format_version: int
    architecture: str
    model: dict[str, Any]  # the fields of that architecture's config
    tokenizer: dict[str, str]
    generation: Generation
    sources: dict[str, LanguageTag]
    targets: dict[str, LanguageTag]
    tuned_pair: tuple[str, ...] = ()
    tasks: dict[str, Generation] = msgspec.field(default_factory=dict)
    family: str = ""
    origin: str = ""
    licence: str = ""
    speech: Speech | msgspec.UnsetType = msgspec.UNSET


_COPIED = ("generation", "sources", "targets", "tuned_pair", "tasks", "family", "origin", "licence")


def _read_source_only(path: Path) -> tuple[int, ...]:
    try:
        return msgspec.json.decode(path.read_bytes(), type=tuple[int, ...])
    except FileNotFoundError:
        return ()
    except msgspec.DecodeError:
        raise ModelError(f"{path} is damaged; copy the model again, or delete the file") from None


def _read_config(path: Path) -> _StoredConfig:
    try:
        values = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"not JSON ({error})") from None
    version = values.get("format_version") if isinstance(values, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ModelError(
            f"{path.parent} is a model of format {version}, and this Tolka reads up to format "
            f"{FORMAT_VERSION}; upgrade Tolka"
        )
    stored = msgspec.convert(values, _StoredConfig)
    if stored.architecture not in ARCHITECTURES:
        raise ModelError(
            f"{path.parent} has the architecture {stored.architecture!r:.40}, "
            "which this Tolka does not know; upgrade Tolka"
        )
    return stored
