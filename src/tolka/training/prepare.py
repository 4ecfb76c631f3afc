"""Prepares a run's folder: writes the initial model of a new run, or resumes a stored one."""

import logging
import shutil
from bisect import bisect
from dataclasses import replace
from itertools import accumulate

from msgspec import structs

from tolka.corpus.pair import Pair
from tolka.corpus.writing import write_pairs
from tolka.errors import TrainingError
from tolka.store.bundle import LanguageTag, Manifest, write_bundle
from tolka.store.weights import Tensors
from tolka.text.task import Task
from tolka.training.data.sample import CorpusSample, hold_out
from tolka.training.distributed import Workers
from tolka.training.finetune.extension import extended
from tolka.training.finetune.shrinking import shrunk
from tolka.training.folder import RunFolder
from tolka.training.media.initial import initial_media_model
from tolka.training.new_model import new_model
from tolka.training.recipe import SEARCH_KEYS
from tolka.training.spec import RunSpec
from tolka.training.state import Progress
from tolka.training.synthetic.making import make_pairs
from tolka.training.synthetic.shards import shards_of, synthetic_corpora
from tolka.translation.shortlists import source_only

log = logging.getLogger("tolka")

VOCABULARY_CHARACTERS = 40_000_000  # the most text that a vocabulary is learned on


def start_or_resume(
    spec: RunSpec, folder: RunFolder, workers: Workers, threads: int
) -> tuple[RunSpec, Progress]:
    """The spec to train with, which may have a longer budget than before, and the progress."""
    starts = workers.is_main and not (folder.has_results or folder.is_prepared_for(spec.stored()))
    if starts:
        _keep_or_clear_pairs(spec, folder)
    earlier_seconds = sum(shard.read_progress().seconds for shard in shards_of(spec, folder))
    if starts:
        _write_initial_model(spec, folder, workers.device.type, threads)
    workers.barrier()

    stored = folder.read_spec()
    spec = spec.spelled_as(stored)
    recipe, progress = spec.resumed_recipe(stored, folder.path), folder.progress()
    spec, key = replace(spec, recipe=recipe), recipe.budget_key
    # Pairs that an earlier command made count towards the budget, though it left no checkpoint.
    progress.seconds = progress.seconds or earlier_seconds
    earlier = stored.recipe[key]
    if recipe.budget <= progress.finished_budget:
        return spec, progress
    if recipe.budget < earlier:
        raise TrainingError(
            f"{folder.path} holds a run of {earlier:,.10g} {key}, which cannot be shortened; "
            "give as many or more, or choose another output folder"
        )
    if progress.finished_budget:
        progress.finished_budget = progress.stale_validations = 0
    workers.barrier()  # all must read run.json before it changes
    if workers.is_main and recipe.budget > earlier:
        stored.recipe[key] = recipe.budget
        folder.write_spec(stored)
    if progress.step:
        log.info(f"resuming from step {progress.step:,}")
    return spec, progress


def _keep_or_clear_pairs(spec: RunSpec, folder: RunFolder) -> None:
    """Before the first checkpoint a run may start afresh, but not at the cost of its pairs."""
    if any(path.stat().st_size for path in folder.synthetic.glob("*.jsonl")):
        stored = folder.read_spec()
        # The settings of training may still change, since the pairs do not depend on them.
        recipe = spec.recipe.settings() | {"teacher_beam": stored.recipe["teacher_beam"]}
        earlier = structs.replace(stored, preset=spec.preset, recipe=recipe)
        spec.resumed_recipe(earlier, folder.path)
    else:
        shutil.rmtree(folder.synthetic, ignore_errors=True)


def _write_initial_model(spec: RunSpec, folder: RunFolder, device: str, threads: int) -> None:
    if spec.teaching:
        folder.clear()
        folder.write_spec(spec.stored())  # so that the folder is a run's while pairs are made
        make_pairs(spec, folder, device, threads)
    held_out: list[Pair] = []
    if spec.reads_media:
        manifest, tensors = initial_media_model(spec, threads)
    else:
        sample = CorpusSample(spec, synthetic_corpora(spec, folder))
        if spec.init:
            manifest, tensors = extended(spec.init, spec.languages, *sample.alphabets)
            manifest, tensors = shrunk(manifest, tensors, spec, sample.pairs, device)
        else:
            manifest, tensors = _new_text_model(spec, sample.pairs, threads)
        manifest = _with_search_settings(manifest, spec, sample.pairs)
        if spec.init and not spec.dev:
            held_out = hold_out(sample.pairs_of_first)

    folder.clear()
    folder.write_spec(spec.stored())
    if held_out:
        write_pairs(held_out, folder.held_out, *spec.languages)
    write_bundle(folder.initial_model, manifest, tensors)


def _new_text_model(spec: RunSpec, sample: list[Pair], threads: int) -> tuple[Manifest, Tensors]:
    sizes = accumulate(len(pair.source) + len(pair.target) for pair in sample)
    sample = sample[: 1 + bisect(list(sizes), VOCABULARY_CHARACTERS)]
    log.info(f"learning the vocabulary on {len(sample):,} pairs")
    texts = [text for pair in sample for text in (pair.source, pair.target)]
    manifest, tensors = new_model(spec, texts, threads)
    if spec.task is Task.TRANSLATION:
        unwritten = source_only(manifest.tokenizer.target, (pair.target for pair in sample))
        manifest = replace(manifest, source_only=unwritten)
    sources, targets = ({language: LanguageTag()} for language in spec.languages)
    return replace(manifest, sources=sources, targets=targets), tensors


def _with_search_settings(manifest: Manifest, spec: RunSpec, sample: list[Pair]) -> Manifest:
    """Store the model's default search settings. For generation, the data sets the length."""
    asked = {key: getattr(spec.recipe, key) for key in SEARCH_KEYS if key in spec.settings}
    if spec.task is Task.TRANSLATION:
        return replace(manifest, generation=structs.replace(manifest.generation, **asked))

    # A summary or a reply is as long as those in the data, whatever the length of its source.
    direction = manifest.direction(*spec.languages, spec.prefix)
    longest = max(len(direction.encode_target(pair.target)) for pair in sample[:10_000])
    max_length = min(longest + longest // 2 + 8, manifest.config.max_length)
    generation = structs.replace(direction.generation, min_length=0, max_length=max_length, **asked)
    tasks = {**manifest.tasks, spec.prefix.strip(): generation}
    side = spec.languages[0]
    if side not in manifest.sources:
        return replace(manifest, tasks=tasks)
    # This model cannot translate, so the prefix becomes its default.
    sources = {side: LanguageTag(text=direction.prefix)}
    return replace(manifest, tasks=tasks | {"": generation}, sources=sources)
