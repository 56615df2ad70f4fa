"""The race as an SVG bar chart."""

from benchmarks.race.laps import Lap

_COLOURS = {"prefill": "#2f6fde", "decode": "#e08a1e", "the rest": "#9aa3af"}
_LEFT, _WIDTH, _BAR = 150, 480, 16


def chart(results: dict[str, dict[str, Lap]], title: str) -> str:
    scale = _WIDTH / max(lap.seconds for laps in results.values() for lap in laps.values())
    marks, y = [_text(12, 22, title, 'font-weight="bold"')], 56
    for place, (part, colour) in enumerate(_COLOURS.items()):
        marks += [_bar(_LEFT + 90 * place, 32, 12, 12, colour), _text(_LEFT + 17 + 90 * place, 43, part)]
    for workload in next(iter(results.values())):
        marks.append(_text(12, y + _BAR + 4, workload))
        for runtime, laps in results.items():
            lap, x = laps[workload], float(_LEFT)
            in_model = (lap.usage.prefill_seconds, lap.usage.decode_seconds)
            for seconds, colour in zip((*in_model, lap.seconds - sum(in_model)), _COLOURS.values(), strict=True):
                marks.append(_bar(x, y, max(seconds, 0) * scale, _BAR, colour))
                x += seconds * scale
            marks += [
                _text(_LEFT - 6, y + 12, runtime, 'text-anchor="end"'),
                _text(x + 6, y + 12, f"{lap.seconds:.0f} s"),
            ]
            y += _BAR + 2
        y += 12
    frame = f'xmlns="http://www.w3.org/2000/svg" width="700" height="{y}" font-family="sans-serif" font-size="13"'
    return "\n".join([f"<svg {frame}>", _bar(0, 0, 700, y, "white"), *marks, "</svg>\n"])


def _bar(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def _text(x: float, y: float, words: str, more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" {more}>{words}</text>'
