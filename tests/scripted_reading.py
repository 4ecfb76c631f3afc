"""A reading model whose output is scripted."""

from itertools import cycle

from msgspec import structs
from scripted_models import END, START, ScriptedDecoder
from tiny_models import tiny_config, tiny_tokenizer

from tolka.images.reader import Reader
from tolka.store.bundle import LanguageTag, Manifest
from tolka.store.front_ends import Patches
from tolka.store.generation import Generation
from tolka.translation.runtime import Runtime

# A row of features is one column of the line's picture.
PATCHES = Patches(height=16, width=512, patch_height=16, patch_width=1, channels=1, stretched=False)


class _Decoder(ScriptedDecoder):
    def admit(self, sources):
        return [self._admit(source.vectors.T) for source in sources]


def scripted_reader(script, *, language="src", max_length=256, centred=False):
    """`script` is the texts to write in turn, or a function of the picture, from -1 to 1.

    The reader's `shown` lists those pictures.
    """
    tokenizer = tiny_tokenizer()
    texts = None if callable(script) else cycle(script)
    decoder = _Decoder(tokenizer, script if texts is None else lambda _: next(texts))
    manifest = Manifest(
        config=tiny_config(
            vocabulary_size=len(tokenizer.source),
            max_length=max_length,
            front_end=structs.replace(PATCHES, centred=centred),
        ),
        tokenizer=tokenizer,
        generation=Generation(start_token=START, end_token=END, beam=1),
        sources={language: LanguageTag()},
        targets={},
    )
    reader = Reader(Runtime(manifest, decoder))
    reader.shown = decoder.shown
    return reader
