"""Omissions and inventions: with attention that is drawn by hand, and with t5-small's own."""

import re

import numpy as np
import pytest
from scripted_models import cipher, scripted
from tiny_models import tiny_model

import tolka
from tolka.alignment.calibration import Calibration
from tolka.alignment.coverage import find_unaligned, read_attention
from tolka.guards.confidence import confidence
from tolka.search.heads import share_of
from tolka.translation.options import Options

SOURCE = (
    "The council approved the new budget on Tuesday, although several members had asked "
    "for more time to study the plans."
)
CLAUSES = (
    "Der Rat billigte am Dienstag den neuen Haushalt",
    "obwohl mehrere Mitglieder um mehr Zeit gebeten hatten, um die Pläne zu studieren",
)
UNRELATED = "das Hotel liegt nur wenige Gehminuten vom Strand entfernt"


def unaligned(origins, sources, surprisals=None, strength=1.0):
    """`origins` gives the source token that each target token attends to, or None."""
    rows = [[float(at == token) for token in range(sources + 1)] for at in origins]
    sizes, heads = [1.0] * len(origins), ((0, 0),)
    sums = read_attention(rows, Calibration(heads, heads, False, 1.0, 1), range(sources), sizes)
    surprisals = surprisals or [0.3] * len(origins)
    return find_unaligned(*sums, strength, [1.0] * sources, sizes, surprisals)


def test_a_reordered_translation_raises_no_doubt():
    assert [stretch.level for stretch in unaligned(range(19, -1, -1), 20)] == [0, 0]


@pytest.mark.parametrize("start", [0, 7, 14])
def test_the_tokens_that_nothing_attends_to_are_the_omission(start):
    omitted, invented = unaligned([at for at in range(20) if not start <= at < start + 6], 20)
    assert (omitted.start, omitted.end) == (start, start + 6)
    assert omitted.level > 1 > invented.level


def test_blurred_attention_spread_over_a_longer_source_is_no_omission():
    def level(coverage):
        omitted, _ = find_unaligned(coverage, [1.0] * 14, 0.5, [1.0] * 20, [1.0] * 14, [0.3] * 14)
        return omitted.level

    assert level([0.7] * 20) < 1 < level([1.0] * 12 + [0.25] * 8)


def test_an_invention_is_found_although_the_model_finds_it_likely():
    omitted, invented = unaligned([*range(5), *[None] * 6, *range(5, 10)], 10)
    assert (invented.start, invented.end) == (5, 11)
    assert invented.level > 1 > omitted.level


def test_a_free_translation_takes_more_evidence():
    origins = [*range(5), *[None] * 6, *range(5, 10)]
    assert unaligned(origins, 10, [3.0] * 16)[1].level < 1


def test_a_surprising_stretch_is_an_invention_even_if_it_attends_to_the_source():
    _, invented = unaligned(range(20), 20, [0.3] * 14 + [11.0] * 6)
    assert (invented.start, invented.end, invented.level > 1) == (14, 20, True)


def test_only_a_strong_model_judges_a_text_that_surprises_it_throughout():
    strong, weak = (unaligned([None] * 10, 10, [9.0] * 10, strength) for strength in (0.9, 0.5))
    assert min(stretch.level for stretch in strong) > 1
    assert max(stretch.level for stretch in weak) == 0


@pytest.mark.parametrize("reads", [False, True])
def test_the_better_heads_are_read_from_their_own_step(reads):
    rows = np.arange(3 * 2 * 4, dtype=np.float32).reshape(3, 2, 4)  # steps, heads, source
    calibration = Calibration(((0, 0),), ((0, 1),), reads, strength=0.5, translated=1)
    mean = 2 * (rows[1:, 1, 1:3] if reads else rows[:2, 0, 1:3])
    coverage, support = [1, 2] @ share_of(mean, mean), (mean * mean / mean.max(0)).max(1)
    for kept in (rows.reshape(3, -1).data, rows[:, int(reads)].tolist()):
        found = read_attention(kept, calibration, range(1, 3), [1.0, 4.0])
        np.testing.assert_allclose(found, [coverage, support], rtol=1e-5)


def test_a_model_that_cannot_translate_raises_no_alarm_of_meaning(tmp_path):
    tiny_model(tmp_path / "model", max_length=128)
    with tolka.load(tmp_path / "model", threads=1) as translator:
        result = translator.translate(SOURCE, beam=1)
        assert not translator._pipeline.checks_meaning
    assert not {warning.kind for warning in result.warnings} & {"omission", "invention"}


def test_confidence_falls_with_surprisal_doubt_and_each_fault():
    falling = [
        confidence(0, 9),
        confidence(-5, 9),
        confidence(-5, 9, 0.9),
        confidence(-5, 9, 0.9, ["letter"]),
        confidence(-5, 9, 0.9, ["letter", "number"]),
    ]
    assert falling == sorted(set(falling), reverse=True)
    assert falling[0] == 1
    assert falling[-1] > 0


def test_a_text_is_as_confident_as_its_most_doubtful_sentence():
    translator = scripted(lambda text: re.sub(r"\d+", "18", cipher(text)))
    good, bad = "The house is small.", "The house has 17 windows."
    first, second, both = (
        translator.translate(one).confidence for one in (good, bad, f"{good} {bad}")
    )
    assert 1 > first > second == both > 0


def test_parts_that_pass_alone_are_no_repair_if_the_whole_fails():
    halves = "We paid for the new roof,", "and nothing for the door."
    hotel = "Das Hotel liegt nur wenige Gehminuten vom Strand von Nizza weg."
    translator = scripted(lambda text: hotel if text in halves else "Nein.")
    assert not any(translator.translate(half).warnings for half in halves)
    result = translator.translate(" ".join(halves))
    assert set(halves) <= set(translator.shown[2:])
    assert (result.text, [warning.kind for warning in result.warnings]) == ("Nein.", ["short"])


def test_a_second_part_does_not_begin_with_a_capital():
    parts = {
        "We walk 17 miles,": "Wir laufen 17 Meilen.",
        "and then we go home.": "And gehen heim.",
    }
    translator = scripted(lambda text: parts.get(text, "Wir laufen 18 Meilen und gehen heim."))
    assert translator.translate(" ".join(parts)).text == "Wir laufen 17 Meilen, and gehen heim."


@pytest.fixture(scope="module")
def t5(t5_small):
    with tolka.load(t5_small, source="en", target="de", threads=1) as translator:
        yield translator


def check(t5, source, target):
    verdict = t5._pipeline.check(source, target, Options(), line=1).result()
    spans = (source, verdict.source_spans), (target, verdict.target_spans)
    words = [" ".join(text[start:end] for start, end in each) for text, each in spans]
    return {fault.kind for fault in verdict.faults}, *words


def test_t5_names_the_words_that_a_person_left_out_or_added(t5):
    assert check(t5, SOURCE, f"{', '.join(CLAUSES)}.") == (set(), "", "")
    kinds, omitted, _ = check(t5, SOURCE, f"{CLAUSES[0]}.")
    assert kinds == {"omission", "short"}
    assert "members had asked for more time" in omitted
    assert "budget" not in omitted
    kinds, _, invented = check(t5, SOURCE, f"{CLAUSES[0]}, {UNRELATED}, {CLAUSES[1]}.")
    assert kinds == {"invention"}
    assert "Gehminuten vom Strand" in invented
    assert "Mitglieder" not in invented


def test_t5_finds_the_lost_sentence_in_a_paragraph_that_it_cannot_read_at_once(t5):
    lost = "Our neighbours keep seven chickens behind their garage."
    target = " ".join([f"{', '.join(CLAUSES)}."] * 5)
    kinds, omitted, _ = check(t5, " ".join([*[SOURCE] * 4, lost, SOURCE]), target)
    assert "omission" in kinds
    assert "chickens" in omitted
    assert "council" not in omitted


@pytest.mark.parametrize(
    ("source", "word"),
    [
        ("We paid $3,200.50 for the roof and nothing for the door.", "Tür"),
        ("Even if it's just for decoration.", "Dekoration"),
        ("Close the door at night.", "Tür"),
        ("OK", "OK"),
    ],
)
def test_t5s_own_inventions_are_repaired(t5, source, word):
    result = t5.translate(source)
    assert word in result.text
    assert not result.warnings
