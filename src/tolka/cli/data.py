import logging
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

logger = logging.getLogger("tolka")

Name = Annotated[
    str, Argument(metavar="NAME", help="multi30k, tatoeba, or wmt14 for its test sets.")
]
Output = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to fill.")]
Mirror = Annotated[
    str | None,
    Option(metavar="URL", help="Fetch from this host in place of the corpus's own."),
]


def data(name: Name, output: Output, mirror: Mirror = None) -> None:
    """Download a public corpus, and verify its checksums."""
    from tolka.corpus.downloads import credit_of

    name = name.lower()
    logger.info("%s: %s", name, credit_of(name))
    files = _tatoeba(output, mirror) if name == "tatoeba" else _listed(name, output, mirror)
    for prefix in dict.fromkeys(Path(file).stem for file in files):
        print(output / prefix)


def _tatoeba(output: Path, mirror: str | None) -> list[str]:
    from tolka.corpus import tatoeba
    from tolka.corpus.downloads import mirrored, read_url, write_new

    url = mirrored(tatoeba.URL, mirror)
    files = tatoeba.files_of(read_url(url, tatoeba.MAX_BYTES), url)
    logger.info("the archive's own checksums are right; Tolka knows no SHA-256 for it")
    for name, content in files.items():
        write_new(output / name, content)
        logger.info("%s: %s lines", name, format(len(content.splitlines()), ","))
    return list(files)


def _listed(name: str, output: Path, mirror: str | None) -> list[str]:
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress

    from tolka.corpus.downloads import downloads_of, fetch, unpack

    downloads = downloads_of(name, mirror)
    console = Console(stderr=True)
    columns = "{task.description}", BarColumn(), DownloadColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        for download in downloads:
            task = bar.add_task(download.name, total=download.size)
            fetch(download, partial(bar.advance, task))
            unpack(download, output)
            bar.remove_task(task)
            logger.info("%s: checksum verified", download.name)
    return [download.name for download in downloads]
