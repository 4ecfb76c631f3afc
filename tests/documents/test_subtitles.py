import re
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted_translation import (
    fixed,
    hostile,
    identity,
    refusal,
    reverse,
    sample,
    texts_of,
    translated,
)

LINES = st.sampled_from(
    ["and then", "We left.", "- Who?", "<i>far away</i>", "a <b>big</b> one,", "♪ la la ♪", "42"]
)


def srt(*cues, pause=0):
    starts = [number * (1 + pause) for number in range(len(cues))]
    return "\n".join(
        f"{number}\n00:00:{start:02},000 --> 00:00:{start + 1:02},000\n{cue}\n"
        for number, (start, cue) in enumerate(zip(starts, cues, strict=True), 1)
    )


def frame(subtitles):
    """The names and times of the cues, each of which must have a text."""
    cues = [cue.split("\n", 2) for cue in subtitles.strip().split("\n\n")]
    return [(name, times) for name, times, _ in cues]


def test_a_sentence_over_several_cues_is_one_text():
    assert texts_of(sample("film.srt"), "srt") == {
        "When we came home from the sea, my brother had already sold the old house.",
        "The wind was cold and the night was long.",
        *("Who bought it?", "Nobody knows."),
    }


def test_the_translation_is_shared_out_where_the_source_was_cut():
    model = fixed("Als wir heimkamen, war das Haus verkauft.", [(0, 18, 0, 18), (19, 38, 19, 41)])
    output = translated(srt("<i>When we came home,</i>", "the house was sold."), "srt", model)
    assert output == srt("<i>Als wir heimkamen,</i>", "war das Haus verkauft.")


def test_a_long_silence_ends_a_text():
    assert texts_of(srt("When we came", "home again", pause=9), "srt") == {
        *("When we came", "home again")
    }


@given(st.lists(st.lists(LINES, min_size=1, max_size=2).map("\n".join), min_size=1, max_size=6))
def test_any_cues_keep_their_times_and_tags(cues):
    film = srt(*cues)
    assert translated(film, "srt", identity) == film
    for model in (reverse, hostile, fixed("Ja")):
        assert frame(translated(film, "srt", model)) == frame(film)
    for model in (reverse, hostile):
        syntax = re.compile(r"<\w>|</\w>|-->|\{\\")
        assert sorted(syntax.findall(translated(film, "srt", model))) == sorted(
            syntax.findall(film)
        )


def test_decomposed_accents_change_no_word():
    film = srt("Zoë waits for <i>René</i>", "at the café")
    twin = normalize("NFD", film)
    assert texts_of(twin, "srt") == {"Zoë waits for René at the café"}
    assert translated(twin, "srt", reverse) == translated(film, "srt", reverse)


def test_decomposed_accents_stay_in_a_path_and_in_what_is_not_translated():
    film = srt("Cafe\u0301 in /menu/cafe\u0301.txt")
    assert texts_of(film, "srt") == {"Café in /menu/cafe\u0301.txt"}
    assert translated(film, "srt", identity) == film


def test_webvtt_keeps_all_but_its_words():
    film = sample("film.vtt")
    expected = film.replace("Language: en", "Language: de")
    for words in ("When we came home from the sea, my brother", "had already", "sold the"):
        expected = expected.replace(words, words.upper())
    assert translated(film, "vtt") == expected.replace("house &amp; garden", "HOUSE &amp; GARDEN")


def test_webvtt_escapes_what_a_model_writes():
    output = translated("WEBVTT\n\n00:01.000 --> 00:02.000\nHi", "vtt", fixed("<b> &\n\n-->"))
    assert output.endswith("\n&lt;b&gt; &amp;  --&gt;")


@pytest.mark.parametrize(
    ("format", "film", "message"),
    [
        ("srt", srt("One", "Two").replace(":02,000", ":02"), "line 6: expected times"),
        ("srt", srt("One", "Two").replace("\n\n", "\n"), "line 5: a new cue begins"),
        ("srt", srt("One\n\nmore", "Two"), "line 5: .*remove the blank line"),
        ("vtt", "00:01.000 --> 00:02.000\nHi", "line 1: .*WEBVTT"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line(format, film, message):
    assert re.search(message, refusal(film, format))
