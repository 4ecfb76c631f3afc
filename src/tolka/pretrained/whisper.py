"""Describes a Whisper checkpoint: its spectrogram, its languages and what it was trained to do.

Fine-tunes often lack generation_config.json, or have one from another model. So special tokens are
found by name, and whatever else is missing follows from the model's shape.
"""

from contextlib import suppress

import msgspec
from msgspec import structs

from tolka.errors import ConfigError
from tolka.pretrained import whisper_tokens as tokens
from tolka.pretrained.checkpoint import Checkpoint, Settings
from tolka.pretrained.families import Family
from tolka.store.bundle import LanguageTag, Manifest
from tolka.store.config import TransformerConfig
from tolka.store.front_ends import CONVOLUTION_STRIDE, Spectrogram
from tolka.store.generation import Generation
from tolka.store.speech import Speech
from tolka.text import languages
from tolka.text.tokenizer import Tokenizer, Vocabulary

# The keys of preprocessor_config.json, and ours.
SPECTROGRAM_KEYS = {"sampling_rate": "rate", "n_fft": "window", "hop_length": "hop"}

_BEAM = 5  # as in the paper
_ENGLISH_END = 50_256  # GPT-2's end token: the English-only models have its vocabulary

# The alignment heads that OpenAI published, as layer.head, which a fine-tune keeps. They are listed
# by width, decoder layers, bands, and whether the model is multilingual.
_ALIGNMENT_HEADS = {
    (384, 4, 80, True): "2.2 3.0 3.2 3.3 3.4 3.5",
    (384, 4, 80, False): "1.0 2.0 2.5 3.0 3.1 3.2 3.3 3.4",
    (512, 6, 80, True): "3.1 4.2 4.3 4.7 5.1 5.2 5.4 5.6",
    (512, 6, 80, False): "3.3 4.7 5.1 5.5 5.7",
    (768, 12, 80, True): "5.3 5.9 8.0 8.4 8.7 8.8 9.0 9.7 9.9 10.5",
    (768, 12, 80, False): "6.6 7.0 7.3 7.8 8.2 8.5 8.7 9.0 9.4 9.8 9.10 10.0 10.1 10.2 10.3 10.6 "
    "10.11 11.2 11.4",
    (1024, 24, 80, True): "13.15 15.4 15.15 16.1 20.0 23.4",
    (1024, 24, 80, False): "11.4 14.1 14.12 14.14 15.4 16.0 16.4 16.9 17.12 17.14 18.7 18.10 18.15 "
    "20.0 20.3 20.9 20.14 21.12",
    # These are large-v2's. The first large has the same shape, but is seldom tuned.
    (1280, 32, 80, True): "10.12 13.17 16.11 16.12 16.13 17.15 17.16 18.4 18.11 18.19 19.11 21.2 "
    "21.3 22.3 22.9 22.12 23.5 23.7 23.13 25.5 26.1 26.12 27.15",
    (1280, 32, 128, True): "7.0 10.17 12.18 13.12 16.1 17.14 19.11 21.4 24.1 25.6",
    (1280, 4, 128, True): "2.4 2.11 3.3 3.6 3.11 3.14",
}


def describe(checkpoint: Checkpoint, family: Family, settings: Settings) -> Manifest:
    front_end = _spectrogram(checkpoint, settings)
    config = structs.replace(family.read_config(settings), front_end=front_end)
    vocabulary = tokens.read_vocabulary(checkpoint, config)
    given = checkpoint.json("generation_config.json", optional=True)
    settings = settings | {key: value for key, value in given.items() if value is not None}

    is_multilingual = vocabulary.end != _ENGLISH_END and settings.get("is_multilingual", True)
    tags = tokens.language_tokens(vocabulary) if is_multilingual else {}
    sources = {language: LanguageTag(target_tokens=(tag,)) for language, tag in tags.items()}
    speech = _speech(settings, config, vocabulary, is_multilingual=bool(tags))
    language = _tuned_language(settings, tags)
    written = "en" if _is_tuned_to_translate(settings, vocabulary) else language
    return Manifest(
        config=config,
        tokenizer=Tokenizer(vocabulary, vocabulary),
        generation=_generation(settings, vocabulary, speech),
        sources=sources or {"en": LanguageTag()},
        targets={},
        tuned_pair=(language, written) if language else (),
        speech=speech,
        family=family.name,
        origin=checkpoint.name,
        licence=checkpoint.licence,
    )


def _spectrogram(checkpoint: Checkpoint, settings: Settings) -> Spectrogram:
    """The sizes come from config.json, since they must fit the weights."""
    newer = checkpoint.json("processor_config.json", optional=True).get("feature_extractor")
    given = newer or checkpoint.json("preprocessor_config.json", optional=True)
    values = {ours: given[theirs] for theirs, ours in SPECTROGRAM_KEYS.items() if theirs in given}
    values["bands"] = settings["num_mel_bins"]
    values["frames"] = CONVOLUTION_STRIDE * settings["max_source_positions"]
    return msgspec.convert(values, Spectrogram)


def _speech(
    settings: Settings, config: TransformerConfig, vocabulary: Vocabulary, *, is_multilingual: bool
) -> Speech:
    no_speech = next((name for name in tokens.NO_SPEECH if name in vocabulary.tokens), None)
    if no_speech is None:
        raise ConfigError(f"{tokens.NO_SPEECH[0]} is missing")
    no_timestamps = vocabulary.id_of(tokens.NO_TIMESTAMPS)
    # Every model that OpenAI trained to translate has a decoder as deep as its encoder. A shorter
    # one, as in turbo and Distil-Whisper, was cut down and then trained on transcripts alone.
    is_whole = config.decoder_layers >= config.encoder_layers
    return Speech(
        transcribe_token=vocabulary.id_of(tokens.TRANSCRIBE) if is_multilingual else None,
        translate_token=vocabulary.id_of(tokens.TRANSLATE) if is_multilingual else None,
        translates=is_multilingual and (is_whole or _is_tuned_to_translate(settings, vocabulary)),
        previous_token=vocabulary.id_of(tokens.PREVIOUS),
        no_speech_token=vocabulary.id_of(no_speech),
        no_timestamps_token=no_timestamps,
        first_timestamp=no_timestamps + 1,
        timestamp_count=tokens.timestamp_count(vocabulary),
        banned_first=(*vocabulary.encode(" "), vocabulary.end),
        alignment_heads=_alignment_heads(settings, config, is_multilingual=is_multilingual),
    )


def _generation(settings: Settings, vocabulary: Vocabulary, speech: Speech) -> Generation:
    """Of the special tokens, only the end and the times may be written."""
    suppressed = msgspec.convert(settings.get("suppress_tokens", []), list[int])
    banned = vocabulary.special.union(token for token in suppressed if 0 <= token < len(vocabulary))
    return Generation(
        start_token=vocabulary.id_of(tokens.START),
        end_token=vocabulary.end,
        banned_tokens=tuple(sorted(banned - {vocabulary.end, *speech.timestamps})),
        beam=_BEAM,
    )


def _alignment_heads(
    settings: Settings, config: TransformerConfig, *, is_multilingual: bool
) -> tuple[tuple[int, int], ...]:
    """The checkpoint's own; or else the published model's; or else the upper half's, all of them.

    A model that was distilled may still list the heads of its teacher.
    """
    shape = config.width, config.decoder_layers, config.feature_width, is_multilingual
    published = [head.split(".") for head in _ALIGNMENT_HEADS.get(shape, "").split()]
    for listed in (settings.get("alignment_heads", []), published):
        heads = msgspec.convert(listed, tuple[tuple[int, int], ...], strict=False)
        if heads and set(heads) <= set(config.attention_heads):
            return heads
    return tuple(head for head in config.attention_heads if head[0] >= config.decoder_layers // 2)


def _forced(settings: Settings) -> list[int | None]:
    """The older way to fix the language and the task."""
    return [token for _, token in settings.get("forced_decoder_ids", [])]


def _is_tuned_to_translate(settings: Settings, vocabulary: Vocabulary) -> bool:
    if "task" in settings:
        return bool(settings["task"] == "translate")
    return vocabulary.id_of(tokens.TRANSLATE) in _forced(settings)


def _tuned_language(settings: Settings, tags: dict[str, int]) -> str:
    """The language that the checkpoint asks for, as in `hi`, `<|hi|>` or `Hindi`, if any."""
    if isinstance(named := settings.get("language"), str):
        import langcodes

        code = named.strip("<|>")
        with suppress(LookupError):
            code = code if len(code) <= 3 or "|" in named else str(langcodes.find(code))
        return (languages.is_tag(code) and languages.match(code, tags)) or ""
    # OpenAI's own configs force English, and fine-tunes for any language have copied that.
    forced = _forced(settings)
    return next((code for code, tag in tags.items() if tag in forced and code != "en"), "")
