#!/usr/bin/env python3
"""Draw the table of `compare.py sweep` as SVG: best peer over Weir, by message size.

bench/compare.py sweep | bench/plot.py > sweep.svg
"""

import math
import re
import sys

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 760, 340, 50, 20, 40, 40
LOWEST, HIGHEST, POWERS = 0.5, 4.0, 26
COLOURS = {"pingpong": "#1f6fb2", "exchange": "#c2571a"}
ROW = re.compile(r"(pingpong|exchange)-(\d+) .* ([\d.]+)\s*$")


def x_of(size: int) -> float:
    return LEFT + (WIDTH - LEFT - RIGHT) * math.log2(size) / POWERS


def y_of(ratio: float) -> float:
    share = math.log(min(max(ratio, LOWEST), HIGHEST) / LOWEST, HIGHEST / LOWEST)
    return HEIGHT - BOTTOM - (HEIGHT - TOP - BOTTOM) * share


def text(x: float, y: float, words: str, anchor: str, colour: str = "#333") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def axes() -> list[str]:
    parts = [text(LEFT, 22, "Best peer's time over Weir's (above 1, Weir leads)", "start")]
    for ratio in (0.5, 1, 1.5, 2, 3, 4):
        colour = "#333" if ratio == 1 else "#ddd"
        parts.append(f'<path d="M{LEFT} {y_of(ratio):.0f}H{WIDTH - RIGHT}" stroke="{colour}"/>')
        parts.append(text(LEFT - 8, y_of(ratio) + 4, f"{ratio:g}", "end"))
    for power in range(0, POWERS + 1, 2):
        label = f"{1 << power % 10}{['', 'K', 'M'][power // 10]}"
        parts.append(text(x_of(1 << power), HEIGHT - BOTTOM + 20, label, "middle"))
    return parts


def main() -> int:
    rows = [row.groups() for row in map(ROW.match, sys.stdin) if row]
    if not rows:
        print("plot.py: standard input has no rows of `compare.py sweep`", file=sys.stderr)
        return 1
    parts = axes()
    for index, (pattern, colour) in enumerate(COLOURS.items()):
        points = [
            f"{x_of(int(size)):.0f},{y_of(float(ratio)):.0f}"
            for name, size, ratio in rows
            if name == pattern
        ]
        line = " ".join(points)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts.append(text(WIDTH - RIGHT - 80 * index, 22, pattern, "end", colour))
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        *parts,
        "</svg>",
        sep="\n",
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
