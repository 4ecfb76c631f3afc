"""Measures training and batched translation on a GPU. tests/test_gpu.py checks their results.

    python benchmarks/gpu.py DATA/wmt14/newstest2014.en --peak 989

--peak is the card's dense bfloat16 TFLOP/s, from its data sheet. With `--device cpu --toy`, every
part runs in seconds at a small size, which tests the script and measures nothing of interest.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import tolka
from tolka.models.devices import choose_device
from tolka.models.loading import build
from tolka.store.config import TransformerConfig
from tolka.training.optimizer import Optimizer
from tolka.training.presets import preset_recipe
from tolka.training.step import Batch, Stepper

MODEL, PREFIX = "google-t5/t5-small", "translate English to German: "


def random_batch(tokens: int, vocabulary: int, seed: int) -> Batch:
    """Pairs of 24 to 32 tokens a side, as a batch of news is after sorting by length."""
    draw = np.random.default_rng(seed)
    sides = draw.integers(24, 33, (2, tokens // 28))
    return Batch(*([draw.integers(vocabulary, size=length) for length in side] for side in sides))


def seconds(work: Callable[[], object], device: torch.device) -> float:
    wait = torch.get_device_module(device).synchronize
    wait()
    started = time.perf_counter()
    work()
    wait()
    return time.perf_counter() - started


def operations(config: TransformerConfig, batch: Batch) -> float:
    """Of a step's products with weights: two for each weight and token, and three passes."""
    sources, targets = (sum(map(len, side)) for side in batch)
    square, feed_forward = config.width**2, 2 * config.width * config.feed_forward
    by_source = config.encoder_layers * (4 * square + feed_forward)
    by_source += config.decoder_layers * 2 * square  # the keys and values of the memory
    by_target = config.decoder_layers * (6 * square + feed_forward)
    by_target += config.width * config.output_size
    return 6.0 * (sources * by_source + targets * by_target)


def measure_training(preset: str, device: torch.device, steps: int, peak: float | None) -> None:
    recipe, numbers = preset_recipe(preset), count()
    config = recipe.model(recipe.vocabulary_size)
    model = build(config, recipe.dropout).to(device)
    optimizer = Optimizer(model, kind="adam", learning_rate=1e-4)
    stepper = Stepper(model, optimizer, start_token=0, dtype=torch.bfloat16)
    batches = [random_batch(recipe.batch_tokens, config.output_size, n) for n in range(steps)]

    def train() -> None:
        for batch in batches:
            stepper.step([batch], number=next(numbers), rate=1.0)

    train()
    if device.type == "cuda":
        torch.cuda.set_sync_debug_mode("error")  # a wait on the host now ends the script
        train()
        torch.cuda.set_sync_debug_mode("default")
    taken = statistics.median(seconds(train, device) for _ in range(3))
    tokens = sum(len(target) for batch in batches for target in batch.targets)
    teraflops = sum(operations(config, batch) for batch in batches) / taken / 1e12
    share = f", {teraflops / peak:.0%} of the peak" if peak else ""
    print(f"Training {preset} in bfloat16, one pass a step: {tokens / taken:,.0f} target", end=" ")
    print(f"tokens a second, {teraflops:.2f} TFLOP/s{share}")


def measure_translation(
    model: str, lines: list[str], device: torch.device, beam: int, turns: int
) -> None:
    translator = tolka.load(
        model, source="en", target="de", device=device.type, precision="bfloat16"
    )
    tokenizer = AutoTokenizer.from_pretrained(model)
    peer = AutoModelForSeq2SeqLM.from_pretrained(model, dtype=torch.bfloat16).to(device)
    prefix = PREFIX if model == MODEL else ""
    by_length, outputs = sorted(lines, key=len), {}

    def ours() -> None:
        results = translator.translate_many(by_length, beam=beam, split=False)
        outputs["ours"] = [result.text for result in results]

    def theirs() -> None:
        outputs["theirs"] = []
        for start in range(0, len(lines), size := 1024 // beam):
            texts = [prefix + line for line in by_length[start : start + size]]
            inputs = tokenizer(texts, padding=True, return_tensors="pt").to(device)
            cap = 3 * inputs.input_ids.shape[1] + 10
            ids = peer.generate(**inputs, num_beams=beam, max_new_tokens=cap)
            outputs["theirs"] += tokenizer.batch_decode(ids, skip_special_tokens=True)

    _, *ratios = (seconds(theirs, device) / seconds(ours, device) for _ in range(turns + 1))
    alike = sum(map(str.__eq__, outputs["ours"], outputs["theirs"]))
    print(f"Translating with beam {beam}: {statistics.median(ratios):.2f} times as fast", end=" ")
    print(f"as generate ({min(ratios):.2f} to {max(ratios):.2f});", end=" ")
    print(f"{alike} of {len(lines)} lines are the same")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("text", type=Path, help="English sentences, one to a line")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--model", default=MODEL, help="English to German, in transformers' format")
    parser.add_argument("--peak", type=float)
    parser.add_argument("--toy", action="store_true")
    options = parser.parse_args()
    try:
        device = choose_device(options.device)
    except tolka.TolkaError as error:
        sys.exit(str(error))
    print(torch.cuda.get_device_name(device) if device.type == "cuda" else device)

    lines = options.text.read_text(encoding="utf-8").splitlines()
    preset, steps, turns = ("tiny", 1, 1) if options.toy else ("base", 20, 3)
    measure_training(preset, device, steps, options.peak)
    for beam in (1, 4):
        measure_translation(options.model, lines[:2] if options.toy else lines, device, beam, turns)


if __name__ == "__main__":
    main()
