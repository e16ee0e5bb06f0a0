from types import SimpleNamespace

import numpy as np
import pytest
import sacrebleu

from audit.probes.quality import bleu, clip_scores, copies, length

REFERENCES = ["A woman rows a boat on a lake.", "Someone in a small boat."]


def test_bleu_by_hand():
    # 4 of 5 words, 3 of 4 pairs, 2 of 3 triples and 1 of 2 quadruples match, at the reference's length.
    assert bleu("a man rides a bike", ["a man rides a horse"]) == pytest.approx(100 * (1 / 5) ** 0.25)
    assert bleu("A boat", ["A boat"]) == 0, "there are no 4-grams, and the order is not lowered"


@pytest.mark.parametrize("caption", [REFERENCES[1], "a woman in a small Boat, rowing.", "No shared words here", ""])
def test_bleu_matches_sacrebleu(caption):
    expected = sacrebleu.sentence_bleu(caption, REFERENCES, use_effective_order=False).score
    assert bleu(caption, REFERENCES) == pytest.approx(expected)


def test_length_counts_punctuation():
    assert length("A man's hat, in red.") == 8


def test_clip_score_is_the_cosine_in_percent_and_never_negative():
    embedder = SimpleNamespace(images=np.array, texts=np.array)
    assert clip_scores(embedder, [[1, 0], [1, 0]], [[0.6, 0.8], [-0.6, 0.8]]) == pytest.approx([60, 0])


def test_copies():
    assert copies("someone in a small  boat", REFERENCES)
    assert not copies("A man rows a boat on a lake.", REFERENCES)
    assert not copies("", ["", "."])
