from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tolka.cli import decoding, options

Files = Annotated[
    list[Path] | None,
    Argument(
        metavar="FILE",
        help="Text files, documents or folders; with none, standard input. "
        "With several, or a folder, OUT is a folder.",
    ),
]
Model = Annotated[str | None, options.model(" [default: OPUS-MT's for --from and --to]")]
Glossary = Annotated[
    Path | None,
    Option(metavar="FILE", help="CSV or TSV: terms, and the translations that they must get."),
]
Format = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="text, markdown, html, srt, vtt, po, xliff, json or docx.  [default: by extension]",
    ),
]


def translate(
    files: Files = None,
    model: Model = None,
    source: options.Source = None,
    target: options.Target = None,
    output: decoding.Output = None,
    beam: options.Beam = None,
    sample: decoding.Sample = False,
    temperature: decoding.Temperature = 1.0,
    top_k: decoding.TopK = 0,
    top_p: decoding.TopP = 1.0,
    seed: decoding.Seed = None,
    n_best: decoding.NBest = 1,
    jsonl: decoding.Jsonl = False,
    no_split: options.NoSplit = False,
    glossary: Glossary = None,
    format: Format = None,
    encoding: options.Encoding = "utf-8",
    strict: decoding.Strict = False,
    precision: options.Precision = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
) -> None:
    """Translate text, documents or folders."""
    from tolka.translation.files import FileTranslator
    from tolka.translation.opening import open_pipeline

    chosen = decoding.choose_options(
        beam=beam,
        n_best=n_best,
        sample=sample,
        temperature=temperature,
        top_k=top_k,
        top_p=top_p,
        seed=seed,
        split=not no_split,
    )
    routes = decoding.choose_routes(files or [], output, format, glossary)
    pipeline = open_pipeline(
        model, source, target, precision=precision, device=device, threads=threads
    )
    with closing(pipeline):
        if glossary:
            from tolka.terms.reading import read_glossary

            terms = read_glossary(glossary, pipeline.source, pipeline.target)
            chosen = replace(chosen, glossary=terms)
        translator = FileTranslator(pipeline, chosen, format, encoding, jsonl or n_best > 1)
        decoding.run(translator, routes, strict=strict)
