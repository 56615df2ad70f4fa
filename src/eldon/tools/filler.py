"""The words of a question that say nothing of its subject."""

_FILLER = (
    "a an the of to in on at for by from with about and or is are was were be do does did has have can could should "
    "would s t i me my we our you your it its this that there what which who when where why how much many"
)
FILLER = frozenset(_FILLER.split())
