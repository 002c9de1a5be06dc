"""Draws docs/speed.svg from the first table in docs/performance.md."""
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
LEFT, SPAN, ROW = 90, 440, 56

lines = (DOCS / "performance.md").read_text().splitlines()
first = next(at for at, line in enumerate(lines) if line.startswith("| Corpus")) + 2
rows = [line.strip("| ").split(" | ") for line in lines[first : lines.index("", first)]]
fastest = max(float(row[2]) for row in rows)

parts = ['<text x="12" y="24" font-weight="bold">Freezing and folding, MB/s on one thread</text>']
for at, (corpus, _, ours, theirs, ratio, *_) in enumerate(rows):
    top = 44 + at * ROW
    parts.append(f'<text x="12" y="{top + 25}">{corpus}</text>')
    bars = [(ours, "#2563a8", f"spirv-fold {ours} ({float(ratio):.0f}×)"), (theirs, "#8a8a8a", f"spirv-opt {theirs}")]
    for nth, (speed, colour, label) in enumerate(bars):
        width, y = SPAN * float(speed) / fastest, top + nth * 21
        parts.append(f'<rect x="{LEFT}" y="{y}" width="{width:.0f}" height="18" fill="{colour}"/>')
        parts.append(f'<text x="{LEFT + width + 6:.0f}" y="{y + 14}">{label}</text>')

size = f'width="700" height="{44 + len(rows) * ROW}"'
head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
(DOCS / "speed.svg").write_text("\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"]))
