from hypothesis import given
from hypothesis import strategies as st

from eldon.core.text import estimate_tokens, head, one_line, tail

TEXT = st.text("ab AB1\n.é", max_size=60)


@given(TEXT, st.integers(1, 12))
def test_pages_join_up_and_keep_within_their_budget(text, tokens):
    start = 0
    while page := head(text, tokens, start):
        assert text.startswith(page, start)
        assert estimate_tokens(page) <= tokens
        start += len(page)

    assert start == len(text)
    assert text.endswith(tail(text, tokens))


@given(TEXT, st.integers(2, 20))
def test_one_line_is_one_short_line(text, width):
    assert "\n" not in one_line(text, width)
    assert len(one_line(text, width)) <= width
