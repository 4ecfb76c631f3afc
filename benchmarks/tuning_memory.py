"""The peak memory of `tolka train --init`, with no other setting, on a model of NLLB-600M's shape.

    python benchmarks/tuning_memory.py --data DATA

The checkpoint has random weights and the published layout. The command converts it, adds characters
and a language to it, validates, makes two updates, and saves. Linux or macOS.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tolka.text.lines import read_lines

PIECES = 256_000
DEV_PAIRS = 8
CONFIG = {
    "vocab_size": 256_206,
    "d_model": 1024,
    "max_position_embeddings": 1024,
    **{f"{side}_layers": 12 for side in ("encoder", "decoder")},
    **{f"{side}_ffn_dim": 4096 for side in ("encoder", "decoder")},
    **{f"{side}_attention_heads": 16 for side in ("encoder", "decoder")},
}


def write_checkpoint(folder, english):
    import torch
    import transformers
    from sentencepiece import SentencePieceTrainer
    from sentencepiece.sentencepiece_model_pb2 import ModelProto
    from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

    config = transformers.M2M100Config(**CONFIG)
    config.save_pretrained(folder)
    weights = transformers.M2M100ForConditionalGeneration(config).state_dict()
    torch.save(weights, folder / "pytorch_model.bin")

    stem = folder / "sentencepiece.bpe"
    SentencePieceTrainer.train(input=english, model_prefix=stem, model_type="bpe", minloglevel=2)
    path = folder / "sentencepiece.bpe.model"
    pieces = ModelProto.FromString(path.read_bytes())
    for number in range(len(pieces.pieces), PIECES):
        pieces.pieces.add(piece=f"▁unused{number}", score=-number)
    path.write_bytes(pieces.SerializeToString())

    added = enumerate([*FAIRSEQ_LANGUAGE_CODES, "<mask>"], PIECES + 1)
    tokenizer = {
        "tokenizer_class": "NllbTokenizer",
        "added_tokens_decoder": {n: {"content": piece, "special": True} for n, piece in added},
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--threads", default=str(os.cpu_count()))
    options = parser.parse_args()
    news = options.data / "wmt14/newstest2013"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with ProcessPoolExecutor(1) as other:  # so that its memory is given back
            other.submit(write_checkpoint, folder / "nllb", news.with_suffix(".en")).result()
        # NLLB has no tag for Low German, so the German side stands in for it.
        for language, suffix in (("en", ".en"), ("nds", ".de")):
            lines = [line + "\n" for line in read_lines(news.with_suffix(suffix))]
            (folder / f"dev.{language}").write_text("".join(lines[:DEV_PAIRS]), encoding="utf-8")
            (folder / f"train.{language}").write_text("".join(lines[DEV_PAIRS:]), encoding="utf-8")

        command = [sys.executable, "-m", "tolka", "train", "train", "--dev", "dev", "-o", "tuned"]
        command += ["--from", "en", "--to", "nds", "--init", "nllb", "--steps", "2"]
        command += ["--device", "cpu", "--threads", options.threads]
        environment = os.environ | {"TOLKA_HOME": str(folder / "cache")}
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, env=environment).pid, 0)
    if status:
        sys.exit("the tuning failed")
    print(
        f"peak memory: {usage.ru_maxrss * (1 if sys.platform == 'darwin' else 1024) / 1e9:.1f} GB"
    )


if __name__ == "__main__":
    main()
