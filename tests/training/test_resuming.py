"""Whatever stops a run, the same command takes it to the same end."""

import signal
from itertools import count

import pytest
import training_faults as faults
from safetensors.numpy import load_file
from training_runs import (
    exit_status,
    records_of,
    reversal_pairs,
    start_process,
    train,
    weights_of,
    write_corpus,
)

from tolka.cli import main
from tolka.store.bundle import Bundle
from tolka.training.folder import RunFolder


def outcome(folder):
    """The published weights, the last weights and optimiser, the validations and the files."""
    state = load_file(folder / "checkpoints/state.safetensors")
    return (
        weights_of(folder),
        {name: tensor.tobytes() for name, tensor in state.items()},
        [(r["step"], r["dev_loss"], r["best"]) for r in records_of(folder, "dev_loss")],
        sorted(str(p.relative_to(folder)) for p in folder.rglob("*") if "events" not in p.name),
    )


@pytest.fixture(scope="module")
def unbroken(arguments, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    assert main(arguments(folder)) == 0
    return outcome(folder)


def run_until(folder, command, *fault):
    return exit_status(start_process(faults.signalled, command, f"{folder}.log", *fault))


def test_a_run_killed_again_and_again_while_it_saves_ends_the_same(arguments, unbroken, tmp_path):
    folder = tmp_path / "run"
    for kills, renames in enumerate(count(1, 2)):
        status = run_until(folder, arguments(folder), "renaming", renames, signal.SIGKILL)
        if status != -signal.SIGKILL:
            assert (status, kills > 4) == (0, True)
            break
        if (folder / "config.json").exists():
            Bundle.open(folder)  # whole
    assert outcome(folder) == unbroken


@pytest.mark.slow
def test_a_kill_before_any_one_rename_changes_nothing(arguments, unbroken, tmp_path):
    for renames in count(1):
        folder = tmp_path / str(renames)
        if not run_until(folder, arguments(folder), "renaming", renames, signal.SIGKILL):
            break
        assert main(arguments(folder)) == 0
        assert outcome(folder) == unbroken, renames
    assert renames > 20


def test_a_kill_between_checkpoints_repeats_no_record(arguments, unbroken, tmp_path, capsys):
    folder = tmp_path / "run"
    assert run_until(folder, arguments(folder), "backward", 12, signal.SIGKILL) == -signal.SIGKILL
    assert main(arguments(folder)) == 0
    assert "resuming from step 8" in capsys.readouterr().err
    assert outcome(folder) == unbroken
    steps = [record["step"] for record in records_of(folder)]
    assert steps == sorted(set(steps))


@pytest.mark.parametrize(
    ("point", "number", "signal_number", "saved_step"),
    [
        ("backward", 4, signal.SIGINT, 3),
        ("updating", 7, signal.SIGTERM, 7),
        ("validating", 1, signal.SIGINT, 6),
        ("validating", 4, signal.SIGINT, 14),  # of the averaged weights
        ("saving", 1, signal.SIGTERM, 4),
    ],
)
def test_a_signal_saves_first(
    arguments, unbroken, tmp_path, point, number, signal_number, saved_step
):
    folder = tmp_path / "run"
    assert run_until(folder, arguments(folder), point, number, signal_number) == 130
    assert RunFolder(folder).progress().step == saved_step
    assert (tmp_path / "run.log").read_text().endswith("the same command resumes\n")
    Bundle.open(folder)
    assert main(arguments(folder)) == 0
    assert outcome(folder) == unbroken


@pytest.mark.parametrize("step", [5, 7])  # the next write is the model, or a checkpoint
def test_a_full_disk_leaves_the_last_checkpoint_whole(arguments, unbroken, tmp_path, step):
    folder, log = tmp_path / "run", tmp_path / "run.log"
    assert exit_status(start_process(faults.out_of_space, arguments(folder), log, step)) == 1
    assert "File too large" in log.read_text().splitlines()[-1]
    assert "Free some space" in log.read_text().splitlines()[-1]
    assert RunFolder(folder).progress().step == step - 1
    Bundle.open(folder)
    assert main(arguments(folder)) == 0
    assert outcome(folder) == unbroken


@pytest.mark.parametrize(("typed", "stored"), [("twi", "ak"), ("prs", "fa")])
def test_a_run_resumes_under_the_first_releases_spelling_of_its_language(tmp_path, typed, stored):
    pairs, folder = reversal_pairs(40), tmp_path / "run"
    train(write_corpus(tmp_path / "a", pairs, ("en", stored)), folder, target=stored, steps=1)
    train(write_corpus(tmp_path / "b", pairs, ("en", typed)), folder, target=typed, steps=2)
    assert records_of(folder)[-1]["step"] == 2
    assert Bundle.open(folder).pairs == [("en", stored)]


def test_relative_steps_still_go_by_the_starting_weights_after_a_kill(arguments, tmp_path):
    whole, killed, usual = (tmp_path / name for name in ("whole", "killed", "usual"))
    command = arguments(killed, relative_learning_rate=0.02)
    assert run_until(killed, command, "backward", 12, signal.SIGKILL) == -signal.SIGKILL
    for finishing in (command, arguments(whole, relative_learning_rate=0.02), arguments(usual)):
        assert main(finishing) == 0
    assert outcome(killed) == outcome(whole) != outcome(usual)


def test_early_stopping_is_restored(arguments, tmp_path):
    stuck = {"learning_rate": 1e-30, "muon_learning_rate": 0, "patience": 2}
    stuck |= {"validate_every_steps": 2, "steps": 100}
    folder = tmp_path / "run"
    assert run_until(folder, arguments(folder, **stuck), "backward", 6, signal.SIGKILL) < 0
    assert main(arguments(folder, **stuck)) == 0
    assert RunFolder(folder).progress().step == 6  # the best at 2, and no better at 4 and 6


def test_a_run_that_stopped_before_any_checkpoint_is_not_prepared_again(
    arguments, unbroken, tmp_path, capsys
):
    folder = tmp_path / "run"
    assert run_until(folder, arguments(folder), "backward", 2, signal.SIGKILL) < 0
    assert main(arguments(folder)) == 0
    assert "learning the vocabulary" not in capsys.readouterr().err
    assert outcome(folder) == unbroken
