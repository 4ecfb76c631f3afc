"""Reads the folders that a command names, and checks them against its other arguments."""

from typing import NamedTuple

from tolka.corpus.excerpt import Excerpt, Medium
from tolka.corpus.folders import is_media_folder, read_folder
from tolka.errors import ConfigError
from tolka.store.bundle import Manifest
from tolka.store.front_ends import FrontEnd, Spectrogram
from tolka.text.languages import normalise
from tolka.training.media.corpus import FolderCorpus
from tolka.training.media.languages import usual_language
from tolka.training.recipe import PICTURE_KEYS, Settings

_STARTS = {
    Medium.SOUND: "--init openai/whisper-small, or --preset speech-tiny",
    Medium.PICTURE: "--init microsoft/trocr-base-handwritten, or --preset vit-tiny",
}
_MEDIA_SETTINGS = {"augmentation", "ctc_weight"}
_OWN_SETTINGS = {
    None: {"subword_dropout", "--prefix"},
    Medium.SOUND: {*_MEDIA_SETTINGS, "window_seconds"},
    Medium.PICTURE: {*_MEDIA_SETTINGS, *PICTURE_KEYS},
}


class Folders(NamedTuple):
    medium: Medium
    excerpts: dict[str, list[Excerpt]]  # by the folder's name

    @classmethod
    def read(cls, names: list[str], encoding: str) -> "Folders | None":
        """None if the data is text."""
        others = [name for name in names if not is_media_folder(name)]
        if others == names:
            return None
        folders = {n: read_folder(n, encoding=encoding) for n in names if n not in others}
        first, medium = next((name, folder.medium) for name, folder in folders.items())
        others += [name for name, folder in folders.items() if folder.medium is not medium]
        if others:
            raise ConfigError(
                f"{first} is a folder of {medium.value}, and {others[0]} is not; "
                "check the path, and give data of one kind"
            )
        return cls(medium, {name: folder.usable() for name, folder in folders.items()})

    def corpora(
        self, source: str | None, target: str | None, model: Manifest | None
    ) -> dict[str, FolderCorpus]:
        if target and not (source and normalise(source) == normalise(target)):
            raise ConfigError(
                f"a model learns to write {self.medium.value} down in their own language; "
                "leave out --to"
            )
        every = [excerpt for excerpts in self.excerpts.values() for excerpt in excerpts]
        language = normalise(source or usual_language(every, model))
        return {
            name: FolderCorpus(name, language, language, excerpts=excerpts)
            for name, excerpts in self.excerpts.items()
        }


def check_medium(medium: Medium | None, front_end: FrontEnd | None, data: str, model: str) -> None:
    """Refuse a model that reads another kind of source than the data has. None stands for text."""
    own = front_end and (Medium.SOUND if isinstance(front_end, Spectrogram) else Medium.PICTURE)
    if own and not medium:
        raise ConfigError(
            f"{model} is for {own.value}, and {data} is not a folder of them; check the path"
        )
    if medium and own is not medium:
        raise ConfigError(
            f"{data} is a folder of {medium.value}, and {model} is for "
            f"{own.value if own else 'text'}; use {_STARTS[medium]}"
        )


def check_settings(medium: Medium | None, asked: Settings, prefix: str | None) -> None:
    """Refuse what would have no effect on this kind of data."""
    given = {key for key, value in asked.items() if value} | ({"--prefix"} if prefix else set())
    if foreign := sorted(given & set().union(*_OWN_SETTINGS.values()) - _OWN_SETTINGS[medium]):
        kind = medium.value if medium else "text"
        raise ConfigError(f"{foreign[0]} is not for training on {kind}; leave it out")
    needed = _OWN_SETTINGS[medium] & {"window_seconds", "picture_height"}
    if unset := sorted(needed & asked.keys() - given):
        raise ConfigError(f"{unset[0]} is 0; use more, or leave it out")
