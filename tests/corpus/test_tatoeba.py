from tolka.corpus.tatoeba import split

# Each English sentence is there in two spellings, and each Chinese one has two meanings.
PAIRS = [
    (english, f"第{number // 2}句")
    for number in range(500)
    for english in (f"Line {number}.", f"line {number}!")
]


def test_order_and_duplicates_do_not_change_the_split():
    assert split(PAIRS[::-1] * 2) == split(PAIRS)


def test_no_sentence_is_in_two_parts():
    parts = split(PAIRS).values()
    assert all(parts)
    for side in (lambda pair: pair[0][5:-1], lambda pair: pair[1]):
        sentences = [set(map(side, part)) for part in parts]
        assert sum(map(len, sentences)) == len(set.union(*sentences))
