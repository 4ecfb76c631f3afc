"""Distillation and back-translation, with scripted teachers."""

import gzip
import json
import os
import shutil
from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace

import pytest
from scripted_models import scripted_pipeline
from tiny_models import tiny_model
from training_runs import records_of, reversal_pairs, train, weights_of, write_corpus

import tolka
from tolka.cli import main
from tolka.corpus.pair import Pair
from tolka.errors import DataError, TolkaError, TrainingError
from tolka.store.bundle import Bundle
from tolka.training import trainer
from tolka.training.synthetic import making, selection
from tolka.training.synthetic.dev_lines import DevLines
from tolka.training.synthetic.plain_text import PlainText
from tolka.training.synthetic.shards import Shard

GERMAN = {"red": "rot", "green": "grün", "blue": "blau", "cat": "Katze", "dog": "Hund"}
GERMAN |= {"bird": "Vogel", "runs": "läuft", "sleeps": "schläft", "sings": "singt", "here": "hier"}
ENGLISH = {german: english for english, german in GERMAN.items()}
LINES = [source for source, _ in reversal_pairs(12, seed=5)]


def word_by_word(text):
    """In either direction. It loses every number, which the guards notice."""
    words = [word for word in text.split() if not word.isdigit()]
    return " ".join((GERMAN | ENGLISH).get(word, word) for word in words)


@pytest.fixture(autouse=True)
def scripted_teachers(monkeypatch):
    def pipeline(runtime, source, target, prefix):
        return scripted_pipeline(word_by_word, source, target)

    monkeypatch.setattr(making, "Pipeline", pipeline)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teachers")
    return SimpleNamespace(
        forward=tiny_model(folder / "forward").folder,
        other=tiny_model(folder / "other", seed=1).folder,
        backward=tiny_model(folder / "backward", sources=("de",), targets=("en",)).folder,
    )


def text(path, lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def made(run, name="teacher-1-text-1"):
    lines = (run / f"synthetic/{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [(pair["en"], pair["de"]) for pair in map(json.loads, lines)]


def progress(run, name="teacher-1-text-1"):
    return json.loads((run / f"synthetic/{name}.progress.json").read_bytes())


@pytest.fixture
def datasets(monkeypatch):
    """The data of each training that starts."""
    found, original = [], trainer.text_data

    def text_data(*arguments):
        found.append(original(*arguments))
        return found[-1]

    monkeypatch.setattr(trainer, "text_data", text_data)
    return found


def test_a_teacher_needs_no_data_and_knows_the_languages(models, tmp_path, capsys):
    plain, run = text(tmp_path / "plain.txt", ["", *LINES, "red dog 42 sings"]), tmp_path / "run"
    words = ["train", "--teacher", models.forward, "--monolingual", plain, "-o", run]
    assert main([*map(str, words), "--steps=1", "--preset=student", "--threads=1"]) == 0
    assert made(run) == [(line, word_by_word(line)) for line in LINES]
    assert progress(run)["left_out"] == {"number": 1}
    assert "left out: 1 number" in capsys.readouterr().err
    assert Bundle.open(run).pairs == [("en", "de")]


def test_only_back_translated_sources_are_marked_and_no_text_can_forge_the_mark(
    models, datasets, tmp_path
):
    real = write_corpus(
        tmp_path / "real", [("<s> red cat", "rot Katze"), ("blue dog", "blau Hund")]
    )
    german = text(tmp_path / "plain.de", ["grün Vogel singt"])
    flags = {"teacher": [models.forward, models.other], "back_translator": models.backward}
    run = train(real, tmp_path / "run", monolingual_target=german, steps=1, **flags)
    assert made(run, "back-translator-1-text-1") == [("green bird sings", "grün Vogel singt")]
    assert made(run, "teacher-2-text-1")[-1] == ("blue dog", "blau Hund")

    dataset, mark = datasets[0].dataset, Bundle.open(run).generation.start_token
    sources = [dataset._load(number, None)[0] for number in range(sum(dataset.sizes))]
    assert len(dataset.sizes) == 4
    assert [mark in source for source in sources] == [False] * (len(sources) - 1) + [True]


def test_no_line_of_the_dev_set_is_used(models, tmp_path):
    dev = write_corpus(tmp_path / "dev", [("Red cat runs.", "Etwas"), ("other", "Blau Hund singt")])
    lines = ["RED  cat\u00a0runs", "etwas", "blue dog sings", "Oh no! Red cat runs.", "green bird"]
    plain = text(tmp_path / "plain.en", lines)
    run = train([], tmp_path / "run", dev=dev, teacher=models.forward, monolingual=plain, steps=1)
    assert [pair for pair in made(run) if pair[0] != "Oh no!"] == [("green bird", "grün Vogel")]
    assert progress(run)["left_out"]["overlap with dev"] == 4


@pytest.mark.parametrize(
    ("dev_line", "line"),
    [
        ("Red cat runs. Blue dog sings.", "Oh no! Red cat runs. Blue dog sings. Oh no!"),
        ("Red cat runs. Blue dog sings.", "Blue dog sings."),
        ("Red cat's dog runs - here.", "“Red cat’s dog runs – he\u00adre…”"),
    ],
)
def test_a_dev_line_is_found_in_a_paragraph_and_in_other_punctuation(dev_line, line, tmp_path):
    dev = DevLines([Pair(dev_line, "Etwas", 1)], ("en", "de"))
    plain = PlainText(text(tmp_path / "plain", [line]), "en", "utf-8")
    sentences = selection.Selection(dev, ("en", "de")).sentences(plain, 0)
    assert {one.text for one in sentences if not one.fault} <= {"Oh no!"}
    assert dev.overlaps(line, "en")  # as a source of DATA, which is not split


def test_web_text_is_cleaned_and_what_is_left_out_is_counted(models, tmp_path):
    lines = ["red cat runs", "", "-----", "red cat runs", "blue dog", "Ein Mann hat ein Bier"]
    lines += ["Drei Hunde stehen auf einer Wiese, während eine Frau in der Nähe kniet."]
    lines += ["这个家庭非常贫穷以至于无法偿还贷款。"]
    plain = tmp_path / "plain.en.gz"
    plain.write_bytes(gzip.compress("\r\n".join(lines).encode("utf-8-sig")))
    run = train([], tmp_path / "run", teacher=models.forward, monolingual=plain, steps=1)
    assert made(run) == [("red cat runs", "rot Katze läuft"), ("blue dog", "blau Hund")]
    counts = {"no words": 1, "duplicate": 1, "wrong language": 3}
    assert progress(run)["left_out"] == counts


@pytest.mark.parametrize(
    ("language", "line"),
    [("kw", "Yth esov vy ow tyski Kernewek."), ("hi-Latn", "Main aaj bazaar ja raha hoon.")],
)
def test_a_language_that_the_identifier_lacks_is_never_taken_for_another(language, line, tmp_path):
    plain, pair = PlainText(text(tmp_path / "plain", [line]), language, "utf-8"), (language, "en")
    [sentence] = selection.Selection(DevLines([], pair), pair).sentences(plain, 0)
    assert not sentence.fault


@pytest.mark.parametrize(("target", "fault"), [("de", "copied source"), ("en-GB", "")])
def test_a_copy_is_no_translation_but_within_one_language(target, fault):
    pair, languages = Pair("this stays as it is", "this stays as it is", 1), ("en", target)
    chosen = selection.Selection(DevLines([], languages), languages)
    assert chosen.fault_of_pair(pair, SimpleNamespace(warnings=())) == fault


def test_pairs_held_out_for_tuning_are_not_learned_from_the_teacher(models, datasets, tmp_path):
    real = write_corpus(tmp_path / "real", [(line, line.upper()) for line in LINES])
    plain = text(tmp_path / "plain.en", [line.replace(" ", "  ") for line in LINES])
    flags = {"init": models.forward, "teacher": models.forward, "monolingual": plain}
    train(real, tmp_path / "run", steps=1, **flags)
    assert datasets[0].dataset.sizes == [len(LINES) - 1] * 3


class KilledError(Exception):
    pass


@contextmanager
def killed_before_progress(number):
    """The pairs are then on the disk, and the saved progress does not know of them."""
    calls, original = count(1), Shard.write_progress

    def write_progress(shard, progress):
        if next(calls) == number:
            raise KilledError
        original(shard, progress)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(making, "SAVE_SECONDS", 0)
        patch.setattr(Shard, "write_progress", write_progress)
        with pytest.raises(KilledError):
            yield


def test_a_run_killed_again_and_again_while_it_makes_pairs_ends_the_same(models, corpus, tmp_path):
    german = text(tmp_path / "plain.de", ["rot 42 Hund singt", *map(word_by_word, LINES * 2)])
    flags = {"back_translator": models.backward, "monolingual_target": german, "steps": 2}
    unbroken, run = train(corpus, tmp_path / "unbroken", **flags), tmp_path / "run"
    for _ in range(3):
        with killed_before_progress(5):
            train(corpus, run, **flags)
    name = "back-translator-1-text-1"
    assert progress(run, name)["read"] == 12
    train(corpus, run, **flags)
    assert made(run, name) == made(unbroken, name)
    assert progress(run, name)["left_out"] == progress(unbroken, name)["left_out"] != {}
    assert weights_of(run) == weights_of(unbroken)


@pytest.mark.parametrize(
    "edit", [lambda pairs: pairs[:-9], lambda pairs: b" " + pairs, bytes.upper]
)
def test_pairs_edited_before_all_are_made_are_refused_and_kept(models, tmp_path, edit):
    flags = {"teacher": models.forward, "monolingual": text(tmp_path / "plain", LINES), "steps": 1}
    run = tmp_path / "run"
    with killed_before_progress(5):
        train([], run, **flags)
    pairs = run / "synthetic/teacher-1-text-1.jsonl"
    saved = pairs.read_bytes()[: progress(run, pairs.stem)["size"]]
    pairs.write_bytes(edit(saved))
    with pytest.raises(TrainingError, match="has changed"):
        train([], run, **flags)
    assert pairs.read_bytes() == edit(saved)


def test_progress_without_a_checksum_resumes(models, tmp_path):
    flags = {"teacher": models.forward, "monolingual": text(tmp_path / "plain", LINES), "steps": 1}
    run, name = tmp_path / "run", "teacher-1-text-1"
    with killed_before_progress(5):
        train([], run, **flags)
    older = {key: value for key, value in progress(run, name).items() if key != "crc32"}
    (run / f"synthetic/{name}.progress.json").write_text(json.dumps(older))
    with killed_before_progress(3):
        train([], run, **flags)
    assert len(made(train([], run, **flags))) == len(LINES)


def test_a_pipe_is_refused_as_plain_text(models, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(DataError, match="is a pipe"):
        train([], tmp_path / "run", teacher=models.forward, monolingual=tmp_path / "pipe")


def test_an_interrupt_while_pairs_are_made_says_how_to_go_on(models, tmp_path, monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Shard, "write_progress", interrupt)
    words = ["--teacher", models.forward, "--monolingual", text(tmp_path / "plain", LINES)]
    assert main(["train", *map(str, words), "--steps=1", "-o", str(tmp_path / "run")]) == 130
    assert "the same command resumes" in capsys.readouterr().err


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_changed_teacher_or_text_is_noticed(models, tmp_path, is_killed):
    plain, run = text(tmp_path / "plain.en", LINES), tmp_path / "run"
    flags = {"teacher": models.forward, "monolingual": plain, "steps": 1}
    if is_killed:
        with killed_before_progress(3):
            train([], run, **flags)
    else:
        train([], run, **flags)
    for change, message in (
        ({"teacher": models.other}, "what --teacher names has changed"),
        ({"monolingual": text(tmp_path / "other", LINES[1:])}, "what --monolingual names"),
        ({"settings": {"teacher_beam": 2}}, "teacher_beam was 0"),
    ):
        with pytest.raises(TrainingError, match=message):
            train([], run, **flags | change)
    moved = shutil.copytree(models.forward, tmp_path / "moved")
    train([], run, **flags | {"teacher": moved, "steps": 2})

    text(run / "synthetic/teacher-1-text-1.jsonl", ['{"en": "a", "de": "b"}'] * 99)
    with pytest.raises(TrainingError, match="missing or has changed"):
        train([], run, **flags | {"steps": 3})


def test_making_stops_at_its_share_of_the_time_and_counts_after_a_kill(
    models, tmp_path, monkeypatch, notices
):
    clock = count(0, 100)  # each sentence takes 100 seconds
    monkeypatch.setattr(making, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    flags = {"teacher": models.forward, "monolingual": text(tmp_path / "plain", LINES)}
    flags |= {"minutes": 10, "settings": {"teacher_share": 0.999}}
    with killed_before_progress(7):
        train([], tmp_path / "run", **flags)
    run = train([], tmp_path / "run", **flags)
    assert len(made(run)) == 6
    assert "stopped at line 6 of 12" in notices.text
    assert records_of(run)[0]["seconds"] > 600


def test_a_long_text_is_not_split_before_its_translation_starts(models, tmp_path, monkeypatch):
    split = []
    monkeypatch.setattr(selection, "sentences_of", lambda line, _: split.append(line) or [line])
    plain = text(tmp_path / "plain", LINES * 5000)
    with killed_before_progress(1):
        train([], tmp_path / "run", teacher=models.forward, monolingual=plain, steps=1)
    assert 0 < len(split) < 30_000


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"monolingual": "plain"}, "needs a --teacher"),
        ({"monolingual_target": "plain"}, "needs a --back-translator"),
        ({"back_translator": "backward"}, "nothing to translate"),
        ({"data": [], "teacher": "forward"}, "no data to train on"),
        ({"teacher": "backward"}, "--teacher .* is to translate en to de"),
        ({"back_translator": "forward", "monolingual_target": "plain"}, "is to translate de to en"),
        ({"teacher": "forward", "monolingual": "missing"}, "cannot read"),
        ({"teacher": "forward", "monolingual": "empty"}, "is empty"),
        ({"teacher": "forward", "monolingual": "pairs.tsv"}, "give it as DATA"),
        ({"settings": {"teacher_beam": 1}}, "there is no --teacher"),
    ],
)
def test_a_command_that_cannot_work_is_refused_before_any_work(
    flags, message, models, corpus, tmp_path
):
    text(tmp_path / "plain", LINES)
    text(tmp_path / "empty", [" "])
    paths = {
        key: getattr(models, name, tmp_path / name) if isinstance(name, str) else name
        for key, name in flags.items()
    }
    with pytest.raises(TolkaError, match=message):
        tolka.train(**{"data": corpus} | paths, source="en", target="de", output=tmp_path / "run")
    assert not (tmp_path / "run").exists()
