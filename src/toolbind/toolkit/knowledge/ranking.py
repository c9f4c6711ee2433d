"""One ranking from the full-text and the vector search's."""

_SECOND_OPINION = 0.25


def fused(by_text: dict[int, float], by_vector: dict[int, float]) -> dict[int, float]:
    """Scores from 0 to 1, best first.

    A passage's better score counts in full and its other for a quarter. With an even mean, or with ranks, the one
    passage that holds a code or an exact phrase loses to several that are middling in both searches.
    """
    text = _scaled(by_text, floor=0)
    vector = _scaled(by_vector, floor=min(by_vector.values(), default=0))
    weight = _SECOND_OPINION if text and vector else 0
    scores = {}
    for key in text | vector:
        worse, better = sorted((text.get(key, 0), vector.get(key, 0)))
        scores[key] = (better + weight * worse) / (1 + weight)
    return dict(sorted(scores.items(), key=lambda item: -item[1]))


def _scaled(scores: dict[int, float], *, floor: float) -> dict[int, float]:
    span = max(scores.values(), default=0) - floor
    return {key: (score - floor) / span if span > 0 else 1 for key, score in scores.items()}
