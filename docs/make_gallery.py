"""Writes gallery.md and its pictures beside this file, or in the folder that is given."""

import sys
from itertools import groupby
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import fasttf
from fasttf import outputs, plot

COLUMNS = 5
INTRODUCTION = """# Gallery

Every function of the catalogue, drawn by `docs/make_gallery.py`. Layers are shown by one unit on
two inputs, from dark for its least activity to yellow for its greatest.
`fasttf plot NAME -o file.png` draws any one of them large, with its scale and its surface.
"""


def draw_output(name, axes):
    plot.output(name, ax=axes).get_legend().remove()
    axes.set_ylabel("value, derivative")


def draw_layer(name, axes):
    plot.contours(name, colorbar=False, ax=axes)


def draw_sheet(names, draw, height, path):
    n_rows = -(-len(names) // COLUMNS)
    figure = Figure((2.5 * COLUMNS, height * n_rows), layout="constrained")
    for place, name in enumerate(names):
        axes = figure.add_subplot(n_rows, COLUMNS, place + 1)
        draw(name, axes)
        axes.set_title(name, fontsize=11)
        axes.set_xlabel(axes.get_xlabel() if place + COLUMNS >= len(names) else "")
        axes.set_ylabel("" if place % COLUMNS else axes.get_ylabel())
    figure.savefig(path, dpi=80)
    Image.open(path).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(path)


def main(folder=Path(__file__).parent):
    pictures = Path(folder) / "pictures"
    pictures.mkdir(exist_ok=True)
    names = [name for name in outputs.__all__ if name != "derivative"]
    sheets = {
        "outputs": ("Output functions, with their derivatives dashed", names, draw_output, 1.8)
    }
    for family, kinds in groupby(fasttf.catalogue(), lambda kind: kind.family):
        names = [kind.name for kind in kinds]
        sheets[family] = f"{family.capitalize()} layers", names, draw_layer, 2.5
    page = [INTRODUCTION]
    for stem, (title, *sheet) in sheets.items():
        draw_sheet(*sheet, pictures / f"{stem}.png")
        page.append(f"## {title}\n\n![{', '.join(sheet[0])}](pictures/{stem}.png)\n")
    (Path(folder) / "gallery.md").write_text("\n".join(page))


if __name__ == "__main__":
    main(*sys.argv[1:])
