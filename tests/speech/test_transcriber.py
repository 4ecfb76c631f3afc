import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from msgspec import structs
from sounds import RATE, sound
from tiny_models import tiny_model, tiny_speech_model

import tolka
from tolka.errors import ConfigError, DataError, ModelError
from tolka.speech import pipeline, voice_activity
from tolka.speech.audio import Audio
from tolka.speech.decoding import WindowDecoder
from tolka.speech.options import Options
from tolka.store.bundle import LanguageTag
from tolka.translation.runtime import Runtime


@pytest.fixture(scope="module")
def whisper(download):
    with tolka.load_transcriber(download("openai/whisper-tiny"), threads=1) as transcriber:
        yield transcriber


@pytest.fixture(scope="module")
def clip(data):
    return lambda name: Audio(data / f"speech/fleurs/fleurs-{name}.ogg", RATE).read()


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return tiny_speech_model(tmp_path_factory.mktemp("speech") / "model")


@pytest.fixture
def tiny(bundle, monkeypatch):
    """A random model with a window of two seconds, for which any sound is speech."""

    class Loudness:
        def probabilities(self, frames, gains):
            return frames.any(1).astype(np.float32)

    monkeypatch.setattr(voice_activity, "Silero", Loudness)
    with tolka.load_transcriber(bundle.folder, threads=1) as transcriber:
        yield transcriber


def bursts(count):
    return np.concatenate([np.pad(0.1 * sound("pink", 1, n), (0, RATE)) for n in range(count)])


def test_speech_between_music_is_written_with_its_language_and_times(whisper, clip):
    music, speech = 0.05 * sound("band", 20), clip("de-001")
    result = whisper.transcribe(np.concatenate([music, speech, music]), beam=1)
    words = [word for segment in result.segments for word in segment.words]
    assert (result.language, result.warnings) == ("de", [])
    assert "großer Dinosaurier" in result.text
    assert result.text == " ".join(word.text for word in words)
    assert (words[0].start, words[-1].end) == pytest.approx((22.4, 28.9), abs=0.3)
    assert all(word.start < word.end <= after.start for word, after in pairwise(words))


def test_a_speaker_whom_whisper_skips_is_written_down(whisper, clip):
    samples = np.concatenate([np.pad(clip(f"en-00{n}"), (0, RATE // 2)) for n in range(3)])
    result = whisper.transcribe(samples, beam=1)
    assert all(word in result.text for word in ("communication", "capital letter", "romantic"))


def test_a_clip_that_is_cut_close_around_one_word_is_read(whisper, data):
    result = whisper.transcribe(data / "speech/digits/train/3_jackson_5.wav", language="en")
    [segment] = result.segments
    assert (segment.text, segment.start < 0.2, segment.end > 0.4) == ("Three.", True, True)


def test_a_language_that_was_wrongly_given_gets_a_warning(whisper, clip):
    warning = whisper.transcribe(clip("de-001"), language="en", beam=1).warnings[0]
    assert (warning.kind, "German" in warning.message) == ("language", True)


def test_each_language_of_a_recording_is_written_as_it_was_spoken(whisper, clip):
    clips = [samples / samples.std() * 0.05 for samples in (clip("de-001"), clip("en-004"))]
    first, *_, last = whisper.transcribe(np.concatenate(clips), beam=1).segments
    assert (first.language, last.language) == ("de", "en")
    assert "Wasser" in first.text
    assert "feathers" in last.text


def test_terms_are_spelled_as_given_and_whisper_translates(whisper, clip):
    assert "Kowloon" in whisper.transcribe(clip("de-000"), beam=1, terms=["Kowloon"]).text
    result = whisper.transcribe(clip("de-001"), beam=1, translate=True)
    assert ("big dinosaur" in result.text, result.language) == (True, "de")


def test_music_that_is_taken_for_speech_gives_no_words(whisper, monkeypatch):
    class Fooled:
        def probabilities(self, frames, gains):
            return np.full(len(frames), 0.6, np.float32)

    monkeypatch.setattr(voice_activity, "Silero", Fooled)
    result = whisper.transcribe(0.1 * sound("band", 2), beam=1)
    assert (result.text, result.warnings) == ("", [])


@pytest.mark.parametrize("samples", [0, 1, 5 * RATE])
def test_silence_gives_nothing(tiny, samples):
    result = tiny.transcribe(np.zeros(samples, np.float32))
    assert result == tolka.Transcript("", duration=samples / RATE)


def test_neighbours_and_threads_do_not_change_a_transcript(tiny, bundle):
    recordings = [bursts(count) for count in (3, 1, 2)]
    alone = [tiny.transcribe(recording, beam=2) for recording in recordings]
    assert all(result.text for result in alone)
    assert list(tiny.transcribe_many(recordings, beam=2)) == alone
    with tolka.load_transcriber(bundle.folder, threads=2) as shared, ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda one: shared.transcribe(one, beam=2), recordings)) == alone


def test_a_stream_reports_progress_and_gives_the_same(tiny):
    progress, warnings = [], []
    segments = tiny.stream(
        bursts(3), beam=2, on_warning=warnings.append, on_progress=lambda *now: progress.append(now)
    )
    result = tiny.transcribe(bursts(3), beam=2)
    assert (list(segments), warnings) == (result.segments, result.warnings)
    assert progress == sorted(progress)
    assert len(set(progress)) > 3
    assert progress[-1] == (6, 6)


def test_a_stream_reads_only_a_little_ahead_and_closing_cancels_that(tiny, monkeypatch):
    started, start = [], pipeline.start
    monkeypatch.setattr(pipeline, "start", lambda run: started.append(start(run)) or started[-1])
    segments = tiny.stream(bursts(100), beam=2, on_warning=lambda _: None)
    next(segments)
    segments.close()
    assert len(started) < 2 * pipeline.WINDOWS_AHEAD
    assert all(outcome.done() for outcome in started)


def test_a_caller_can_cancel_during_silence(tiny):
    def cancel(done, total):
        raise DataError("enough")

    with pytest.raises(DataError, match="enough"):
        tiny.transcribe(np.zeros(RATE, np.float32), on_progress=cancel)


def test_recordings_before_a_bad_one_are_still_done(tiny, tmp_path):
    results = tiny.transcribe_many([bursts(1), bursts(1), tmp_path / "gone.wav"], beam=1)
    assert next(results) == next(results)
    with pytest.raises(DataError, match=r"gone\.wav does not exist"):
        next(results)


def test_a_file_that_is_cut_off_has_a_warning(tiny, tmp_path):
    path = tmp_path / "talk.flac"
    soundfile.write(path, bursts(3), RATE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "damaged" in [warning.kind for warning in tiny.transcribe(path, beam=1).warnings]


@pytest.mark.parametrize("rate", [8000, RATE])
def test_a_model_with_no_special_tokens_and_no_padding_works(tiny, bundle, rate):
    front_end = structs.replace(bundle.config.front_end, padded=False, rate=rate)
    config = structs.replace(bundle.config, front_end=front_end)
    plain = replace(bundle, config=config, speech=None, sources={"src": LanguageTag()})
    with tolka.Transcriber(Runtime.open(plain, threads=1)) as transcriber:
        result = transcriber.transcribe(bursts(2), beam=1)
        assert (result.language, transcriber.can_translate) == (None, False)
        # Each burst is read alone, and gets words or a warning.
        spans = [(part.start, part.end) for part in (*result.segments, *result.warnings)]
        assert {(start < 1.5, end < 1.7) for start, end in spans} == {(True, True), (False, False)}
        with pytest.raises(ModelError, match="takes no prompt"):
            transcriber.check_options(prompt="Hello")


def test_a_long_prompt_keeps_its_end_and_the_terms(bundle):
    prompt = WindowDecoder(bundle, Options(prompt="a " * 500 + "the end", terms=["dog"])).prompt
    text = bundle.tokenizer.target.decode(prompt).strip()
    assert len(prompt) == bundle.config.max_length // 2 - 1
    assert (text[:4], text[-7:]) == ("dog.", "the end")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"language": "fr"}, ModelError, "does not know the language fr; only en, de"),
        ({"beam": 0}, ConfigError, "beam is 0"),
        ({"terms": "Kowloon"}, TypeError, "a list of strings"),
        ({"terms": ["house"] * 500}, ConfigError, "the model has room for"),
    ],
)
def test_bad_options_are_refused_before_anything_is_read(tiny, options, error, message):
    with pytest.raises(error, match=message):
        tiny.stream("gone.wav", on_warning=print, **options)


@pytest.mark.parametrize("samples", [np.ones((9, 2)), np.ones(9, np.int16), np.full(9, np.nan)])
def test_samples_of_another_kind_are_refused(tiny, samples):
    with pytest.raises(DataError, match="samples"):
        tiny.transcribe(samples)


def test_a_model_is_not_asked_for_what_it_was_not_trained_to_do(tmp_path):
    turbo = tolka.load_transcriber(tiny_speech_model(tmp_path / "turbo", translates=False).folder)
    with pytest.raises(ModelError, match="not trained to translate"):
        turbo.check_options(translate=True)
    with pytest.raises(ModelError, match="tolka translate"):
        tolka.load_transcriber(tiny_model(tmp_path / "text").folder)


def test_transcribing_imports_no_torch(bundle):
    program = (
        f"import numpy, sys, tolka; tolka.load_transcriber({str(bundle.folder)!r})"
        ".transcribe(numpy.zeros(999)); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
