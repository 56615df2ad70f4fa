import pytest
from hypothesis import given
from hypothesis import strategies as st

from eldon.core.text import estimate_tokens
from eldon.tools.documents.passages import best_passages, passages
from tests.tools.documents.samples import filler

FACTS = {
    "What's the policy on refunds?": "A refund takes 14 days.",
    "cafe creme": "Le café crème coûte 3 €.",
    "STRASSE": "Die Straße ist gesperrt.",
    "re\u0301sume\u0301": "Send a résumé.",
    "official fine": "The o\ufb03cial \ufb01ne is ten.",
    "how do I set the time zone": "Pick a timezone.",
    "東京の人口は？": "首都である東京都の人口は約千四百万人です。",
    "保修期多久": "本产品的保修期为三年。",
    "환불 규정은?": "환불은 일주일 안에 됩니다.",
    "किताब कहाँ है": "किताब मेज़ पर है।",
    'error "E-4012" (NEAR OR *': "Code E-4012 means overheating.",
}
TEXT = "\n\n".join(" ".join([*filler(seed, 12), fact]) for seed, fact in enumerate(FACTS.values()))


@pytest.mark.parametrize(("question", "fact"), FACTS.items())
def test_a_question_in_ordinary_words_finds_its_passage(question, fact):
    assert fact in best_passages(TEXT, question, 400)[0]


def test_the_passages_fit_the_tokens_given():
    assert 200 < sum(map(estimate_tokens, best_passages(TEXT, "pump", 400))) <= 400
    assert best_passages(TEXT, "zebra", 400) == []


@given(st.text(), st.text())
def test_any_query_is_only_words(text, query):
    assert all(passage in text for passage in best_passages(text, query, 100))


@given(st.text("ab .\n。語1", max_size=300), st.integers(2, 30))
def test_cutting_loses_nothing(text, tokens):
    pieces = list(passages(text, tokens))
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(estimate_tokens(piece) <= tokens for piece in pieces)
