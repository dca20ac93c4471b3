from io import BytesIO
from time import monotonic

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests_browser.lab import PATIENCE, THEMES

ODD = "<img src=x onerror=alert(1)> $a$ & $b$"
NODES = """network => Object.fromEntries(network.cytoscape.nodes().map(
    node => [node.data("key"), {mark: node.data("mark"), place: node.renderedPosition()}]))"""
EDGE = """(network, key) =>
    network.cytoscape.edges().filter(edge => edge.data("ends")[1] == key)[0].renderedMidpoint()"""
MEASURED_WHILE_HIDDEN = """network => {
    document.body.style.display = "none";
    network.cytoscape.resize().width();
    document.body.style.display = "";
}"""


class Page:
    """An explorer on the page, named `explorer` in the kernel."""

    def __init__(self, lab, call):
        self.root = lab.run(f"explorer = {call}\nexplorer").locator(".tagkit-explorer")
        self.network, self.control = self.root.locator(".network"), self.root.get_by_label
        self.settled()

    def settled(self):
        expect(self.root).to_have_attribute("aria-busy", "false")

    def nodes(self, field):
        self.settled()
        return {key: node[field] for key, node in self.network.evaluate(NODES).items()}

    def click(self, place):
        self.network.click(position=place)
        self.settled()

    def is_legible(self, key, theme):
        """Whether the name left of a node shows, on the theme's own ground."""
        x, y = self.nodes("place")[key].values()
        self.network.evaluate("network => network.scrollIntoView({block: 'nearest'})")
        corner = self.network.bounding_box()
        x, y = x + corner["x"], y + corner["y"]
        picture = Image.open(BytesIO(self.root.page.screenshot())).convert("L")
        shades = picture.crop((x - 50, y - 7, x - 13, y + 7))
        (darkest, lightest), ground = shades.getextrema(), max(shades.getcolors())[1]
        return lightest - darkest > 150 and (ground < 128) == (theme == "dark")

    def becomes_legible(self, key, theme):
        """The canvas is repainted a moment after the page."""
        deadline = monotonic() + PATIENCE / 3
        while not self.is_legible(key, theme):
            assert monotonic() < deadline

    def type(self, control, text):
        self.control(control, exact=True).fill(text)
        self.control(control, exact=True).press("Enter")
        self.settled()


def test_a_visit(lab):
    lab.run(
        "staff = tagkit.datasets.staff()\n"
        "job = dict(entity='bob', relation='works_at', value='acme', at=2018, until=2023)\n"
        "staff.add(job, edge=True, source='audit', evidence='a letter')"
    )
    page = Page(lab, "staff.explore('ann', as_of=2019)")
    places = page.nodes("place")
    page.control("Next change").click()
    assert page.nodes("mark") == {"ann": "", "globex": "new", "acme": "ended"}
    assert page.nodes("place")["acme"] == places["acme"]

    page.click(places["acme"])
    assert page.nodes("mark") == {"acme": "", "bob": ""}
    page.click(page.network.evaluate(EDGE, "bob"))
    versions = page.root.locator(".detail tbody tr")
    expect(versions).to_contain_text(["a letter", "earlier version"])
    page.control("Known time").press("Home")
    expect(versions).to_have_count(1)
    state = lab.run("explorer.entity, explorer.view, explorer.selection['source'].to_list()")
    expect(state).to_contain_text(
        "('acme', View(as_of='2021-01-01', as_known='2024-01-01'), ['hr'])"
    )

    page.type("Find an entity", "Bobb")
    expect(page.root.locator(".facts .title")).to_contain_text("bob 2 facts")
    page.root.get_by_role("cell", name="Oslo").click()
    expect(versions).to_contain_text(["Oslo", "Bergen"])
    page.type("As of", "soon")
    expect(page.root.get_by_role("alert")).to_contain_text("not an instant: 'soon'")
    lab.run("explorer.show('ann', during=(2020, 2022))")
    expect(page.control("Until")).to_have_value("2022-01-01")
    assert set(page.nodes("mark")) == {"ann", "acme", "globex"}


def test_a_hub_of_events_through_a_lens(lab):
    lab.run(
        "rows = [{'value': f'n{n}', 'at': f'{2000 + n % 5}-03-04'} for n in range(500)]\n"
        "events = tagkit.Graph()\n"
        "events.add(rows, entity='hub', relation='met', edge=True, event=True, source='diary')"
    )
    page = Page(lab, "events.using(sources=['diary']).explore()")
    expect(page.root).to_contain_text("Showing 24 of 100 neighbours")
    page.control("Valid time").press("ArrowLeft")
    expect(page.control("As of")).to_have_value("2003-01-01")
    assert list(page.nodes("mark").values()).count("new") == 24
    page.control("Span").select_option("window")
    expect(page.root).to_contain_text("500 events")


def test_text_stays_text(lab):
    lab.run(
        f"odd, text = tagkit.Graph(), {ODD!r}\n"
        "row = dict.fromkeys(['entity', 'relation', 'source', 'evidence'], text)\n"
        "odd.add([row], value=text + '2', edge=True, at=2000)"
    )
    page = Page(lab, "odd.explore()")
    page.root.locator(".facts tr").click()
    expect(page.root.locator(".detail td", has_text=ODD)).to_have_count(5)
    page.control("Find an entity").fill("img onerror")
    expect(page.root.locator(".matches [role=option]")).to_contain_text([ODD, ODD])
    expect(page.root.locator("img, mjx-container")).to_have_count(0)


@pytest.mark.parametrize("theme", THEMES)
def test_names_stand_out_after_a_change_of_theme(lab, theme):
    lab.set_theme("light" if theme == "dark" else "dark")
    page = Page(lab, "tagkit.datasets.staff().explore('ann')")
    lab.set_theme(theme)
    page.becomes_legible("globex", theme)


def test_the_network_is_drawn_again_after_the_page_was_hidden_within_a_frame(lab):
    lab.set_theme("light")
    page = Page(lab, "tagkit.datasets.staff().explore('ann')")
    page.becomes_legible("globex", "light")
    lab.page.wait_for_timeout(500)  # past Cytoscape's own delayed resize, which would mend it
    page.network.evaluate(MEASURED_WHILE_HIDDEN)
    page.becomes_legible("globex", "light")


def test_an_error_shows_the_line_and_the_message(lab):
    shown = lab.run("tagkit.datasets.staff().at('soon')", fails=True)
    expect(shown).to_contain_text("InputError: as_of is not an instant")
    assert len(shown.inner_text().strip().splitlines()) <= 7
    assert ".py" not in shown.inner_text()
