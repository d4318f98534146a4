from hypothesis import given
from hypothesis import strategies as st

from camer_integrations.language.sentences import MAX_SENTENCE, sentences


@given(st.lists(st.sampled_from(["word ", "Dr. No ", "end. ", "x" * 700, "好。", ", ", '"quote" ']), max_size=300))
def test_splitting_loses_no_letter_and_bounds_each_piece(parts):
    line = "".join(parts)
    pieces = sentences(line)
    assert [c for c in "".join(pieces) if c.isalpha()] == [c for c in line if c.isalpha()]
    assert all(len(piece) <= MAX_SENTENCE for piece in pieces)
