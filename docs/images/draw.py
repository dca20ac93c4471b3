"""Take the README's picture: the explorer on the invented sample, in both themes.

python -m docs.images.draw
"""

import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from tests_browser.lab import THEMES, jupyter_lab

HERE = Path(__file__).parent
CELL = f"""
import polars as pl, tagkit
facts = pl.read_csv({str(HERE.parents[1] / "data" / "facts.csv")!r}).with_columns(wrote=2024)
letter = facts.filter(entity="otter", relation="works_at", value="ferries").with_columns(
    until=pl.lit("2018-01"), source=pl.lit("Odile"), evidence=pl.lit("her letter"), wrote=2025
)
history = pl.concat([facts, letter], how="diagonal_relaxed")
explorer = tagkit.Graph.replay(history, identity="analyst").explore("otter", as_of=2016)
explorer.show(as_of=2022)
explorer
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, jupyter_lab(Path(folder), scale=1.5) as lab:
        lab.new_notebook()
        explorer = lab.run(CELL).locator(".tagkit-explorer")
        explorer.get_by_role("cell", name="Moonbeam Ferries", exact=True).click()
        expect(explorer).to_contain_text("her letter")
        lab.page.mouse.move(0, 0)
        for theme in THEMES:
            lab.set_theme(theme)
            lab.page.wait_for_timeout(2000)
            picture = Image.open(BytesIO(explorer.screenshot())).convert("RGB")
            few_colours = picture.quantize(128, Image.Quantize.FASTOCTREE)
            few_colours.save(HERE / f"explorer-{theme}.png", optimize=True)


if __name__ == "__main__":
    main()
