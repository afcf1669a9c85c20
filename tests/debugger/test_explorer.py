"""The explorer as a file, in Chromium."""

import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import kernellab as kl
from kernellab.debugger import photos
from kernellab.debugger.explorer import drawing
from kernellab.debugger.explorer import page as pages
from kernellab.debugger.inputs import InputSource
from kernellab.golden import operators as op
from tests.debugger.networks import Fusing, Native, branched, chain, conv, nudged, weights

CNN, DIGITS = kl.datasets.course_cnn(), kl.datasets.mnist_test()[0]
NAME = "</script><img src=x onerror=alert(1)>"

CLASSIFIER = chain(
    *(lambda x: conv(x, "a", 80), op.relu, lambda x: conv(x, "b", 80), lambda x: op.max_pool2d(x, size=4, stride=4)),
    lambda x: op.linear(op.reshaped(x, (x.shape[0], 1280)), weights(0, 50, 1280), weights(1, 50), name="head"),
    shape=(None, 3, 16, 16),
)

expect.set_options(timeout=60_000)


def channel_5_negated(out):
    out[:, 5] *= -1
    return out


@pytest.fixture(scope="module")
def cnn_page(tmp_path_factory):
    path = tmp_path_factory.mktemp("pages") / "cnn.html"
    kl.explore(CNN, Native(c3=channel_5_negated), images=DIGITS[:3]).save(path)
    return path


@pytest.fixture
def visit(page):
    """Opens a page. The test fails if that page raises an error, or asks for anything else."""
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))

    def open_page(path):
        page.goto(path.as_uri())
        expect(page.locator(".kl-verdict code")).to_be_visible()

    yield open_page
    assert not errors and len(requests) == 1


def checked(page, group):
    return page.get_by_role("radiogroup", name=group).get_by_role("radio", checked=True)


def open_layer(page, name):
    page.get_by_role("radiogroup", name="Layer").locator(f'[aria-label^="{name},"]').first.click()


def point(page, row, col, height, width):
    box = page.locator(".kl-golden .kl-map").bounding_box()
    page.mouse.move(box["x"] + (col + 0.5) * box["width"] / width, box["y"] + (row + 0.5) * box["height"] / height)


def numbers(locator):
    return [float(text.replace("−", "-")) for text in locator.all_inner_texts()]


def framed(page, panel, height, width):
    """(top, left, rows, columns) of a panel's frame, in cells."""
    style = page.locator(f".kl-{panel} .kl-frame").evaluate(
        "e => ['top', 'left', 'height', 'width'].map(n => e.style[n])"
    )
    return tuple(round(float(share[:-1]) * size / 100) for share, size in zip(style, [height, width] * 2, strict=True))


def inked(page, panel):
    pixels = "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some((v, i) => i % 4 == 3 && v)"
    return page.locator(f".kl-{panel} canvas").evaluate(pixels)


@pytest.mark.browser
def test_it_opens_on_the_bug_and_shows_a_difference_only_there(page, visit, cnn_page):
    visit(cnn_page)
    expect(checked(page, "Layer")).to_have_accessible_name("c3, conv2d, wrong")
    expect(checked(page, "Channel")).to_have_accessible_name("channel 5, wrong")
    expect(page.locator(".kl-verdict")).to_contain_text("off by")
    assert inked(page, "difference")
    page.get_by_role("radio", name="channel 4", exact=True).click()
    assert inked(page, "yours") and not inked(page, "difference")


@pytest.mark.browser
def test_pointing_shows_the_cell_s_field_and_arithmetic(page, visit, cnn_page):
    visit(cnn_page)
    page.get_by_role("radio", name="sample 1").click()
    expect(page.locator(".kl-scores > b").last).to_have_text("2")
    point(page, 6, 3, 10, 10)
    expect(page.locator(".kl-verdict code")).to_have_text("c3[1, 5, 6, 3]")
    assert framed(page, "window", 12, 12) == (6, 3, 3, 3)
    assert framed(page, "field", 28, 28) == (12, 6, 10, 10)

    page.get_by_role("button", name="channel 2").click()
    params = kl.datasets.cnn_params()
    x = DIGITS[1:2].transpose(0, 3, 1, 2).astype(float)
    for name in ("c1", "c2"):
        x = kl.golden.relu(kl.golden.conv2d(x, params[f"{name}.weight"], params[f"{name}.bias"]))
    window, taps = kl.golden.max_pool2d(x, 2, 2)[0, :, 6:9, 3:6], params["c3.weight"][5]
    assert numbers(page.locator(".kl-grid td")) == pytest.approx([*window[2].flat, *taps[2].flat], rel=0.01)
    total = (window * taps).sum() + params["c3.bias"][5]
    assert numbers(page.locator(".kl-term b").last) == pytest.approx([total], rel=1e-3)
    assert numbers(page.locator(".kl-verdict span b")) == pytest.approx([-total, total], rel=1e-5)


@pytest.mark.browser
def test_the_keyboard_reaches_everything(page, visit, cnn_page):
    visit(cnn_page)
    for key in ("Tab", "End", *["Tab"] * 4, "Home", "ArrowRight", "ArrowRight", "Tab", "End", "Tab"):
        page.keyboard.press(key)
        expect(page.locator(".kl-explorer")).to_have_attribute("aria-busy", "false")
    for key in ["ArrowUp", "ArrowLeft"] * 26 + ["ArrowDown", "ArrowRight", "ArrowRight"]:
        page.keyboard.press(key)
    expect(page.locator(".kl-verdict code")).to_have_text("c1[2, 7, 1, 2]")


@pytest.mark.browser
def test_it_follows_the_theme(page, visit, cnn_page):
    visit(cnn_page)
    light = page.locator(".kl-explorer").evaluate("e => getComputedStyle(e).backgroundColor")
    page.emulate_media(color_scheme="dark")
    expect(page.locator(".kl-explorer")).not_to_have_css("background-color", light)


@pytest.mark.browser
def test_every_operator_s_arithmetic_comes_to_golden_s_value(page, visit, tmp_path):
    kl.explore(branched(), Fusing()).save(tmp_path / "page.html")
    visit(tmp_path / "page.html")
    layers = page.locator(".kl-layers button").all()
    assert len(layers) == 27
    for layer in layers:
        layer.dispatch_event("click")
        if "input" in layer.get_attribute("title") or "whole network" in layer.get_attribute("title"):
            continue
        golden = numbers(page.locator(".kl-verdict span b").last)
        assert numbers(page.locator(".kl-term b").last) == pytest.approx(golden, rel=1e-3), layer.inner_text()
        if "a copy of" in page.locator(".kl-steps").inner_text():
            assert numbers(page.locator(".kl-term b").first) == pytest.approx(golden, rel=1e-3), layer.inner_text()

    open_layer(page, "join")  # The dilated branch reaches 3 pixels each way.
    point(page, 4, 5, 8, 10)
    assert framed(page, "field", 8, 10) == (1, 2, 7, 7)


@pytest.mark.browser
def test_a_grey_image_that_is_reshaped_to_channels_first_is_still_an_image(page, visit, tmp_path):
    model = chain(lambda x: op.reshaped(x, (x.shape[0], 1, 8, 10)), lambda x: conv(x, "c", 2), shape=(1, 8, 10, 1))
    kl.explore(model, Native()).save(tmp_path / "page.html")
    visit(tmp_path / "page.html")
    point(page, 4, 5, 8, 10)
    expect(page.locator(".kl-field figcaption")).to_contain_text("3×3")
    assert framed(page, "field", 8, 10) == (3, 4, 3, 3)


@pytest.mark.browser
def test_names_stay_text_and_a_layer_with_no_result_says_why(page, visit, tmp_path):
    builder = Native(**{NAME: lambda out: 1 / 0, "head": lambda out: out * np.nan})
    kl.explore(branched(NAME), builder).save(tmp_path / "page.html")
    visit(tmp_path / "page.html")
    expect(page.locator(".kl-summary > b")).to_have_text(NAME)
    expect(page.locator(".kl-summary")).to_contain_text("ZeroDivisionError")
    expect(page.locator("img")).to_have_count(0)
    open_layer(page, "head")
    expect(page.locator(".kl-verdict")).to_contain_text("yours NaN")


@pytest.mark.browser
def test_a_large_model_s_page_is_bounded_and_keeps_the_wrong_channel(page, visit, tmp_path, monkeypatch):
    def last_channel_doubled(out):
        out[:, -1] *= 2
        return out

    monkeypatch.setattr(pages, "BUDGET_ELEMENTS", 20_000)
    model = chain(lambda x: conv(x, "a", 40), op.relu, lambda x: conv(x, "b", 40), shape=(None, 3, 32, 32))
    kl.explore(model, Native(b=last_channel_doubled), *InputSource(model).uniform()).save(tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size < 70_000 + 16 * 20_000
    visit(tmp_path / "page.html")
    expect(checked(page, "Channel")).to_have_accessible_name("channel 39, wrong")
    expect(page.locator(".kl-summary")).to_contain_text("of 40 channels recorded")
    expect(page.locator(".kl-steps")).to_contain_text("left out")


@pytest.mark.browser
@pytest.mark.parametrize("name", ["b", "relu", "head"])
def test_a_large_model_opens_on_a_cell_with_its_arithmetic(page, visit, tmp_path, monkeypatch, name):
    monkeypatch.setattr(pages, "BUDGET_ELEMENTS", 30_000)
    kl.explore(CLASSIFIER, Native(**{name: nudged})).save(tmp_path / "page.html")
    visit(tmp_path / "page.html")
    expect(page.locator(".kl-summary > b")).to_have_text(name)
    golden = numbers(page.locator(".kl-verdict span b").last)
    assert numbers(page.locator(".kl-term b").last) == pytest.approx(golden, rel=1e-3)
    assert "?" not in page.locator(".kl-steps").inner_text() and inked(page, "window")


def test_a_widget_sends_a_whole_layer_and_its_inputs_on_request(monkeypatch):
    explorer, sent = kl.explore(CLASSIFIER, Native()), []
    monkeypatch.setattr(explorer, "send", sent.append)
    nodes = explorer._network["nodes"]
    position = [node["name"] for node in nodes].index("b")
    explorer._answer(None, {"layer": position}, None)
    kept = {at: len(entry["kept"]) for at, entry in sent[-1]["layer"]["nodes"].items()}
    assert kept == {at: nodes[at]["view"][0] for at in [position, *nodes[position]["inputs"]]}


@pytest.mark.browser
def test_a_photo_gets_its_classes_named_and_layers_can_be_found(page, visit, tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(256, size=(30, 40, 3), dtype=np.uint8)).save(tmp_path / "a.png")
    (tmp_path / "labels.txt").write_text("".join(f"<b>thing {n}\r\n" for n in range(50)), encoding="utf-8-sig")
    builder = Native(a=nudged, head=nudged)
    kl.explore(CLASSIFIER, builder, tmp_path / "a.png", labels=tmp_path / "labels.txt").save(tmp_path / "page.html")
    visit(tmp_path / "page.html")
    (scores,) = CLASSIFIER.compile(kl.golden.Builder())(photos(CLASSIFIER, tmp_path / "a.png"))
    ranking = page.locator(".kl-ranking").last.locator("li span")
    expect(ranking).to_have_text([f"<b>thing {n}" for n in np.argsort(-scores)[:5]])

    opened = page.locator(".kl-summary > b")
    page.get_by_role("searchbox").fill("REL")
    expect(page.locator(".kl-layers button")).to_have_count(1)
    page.get_by_role("searchbox").press("Enter")
    expect(opened).to_have_text("relu")
    for button, name in [("Next", "head"), ("Next", "y"), ("Next", "a"), ("Previous", "y")]:
        page.get_by_role("button", name=f"{button} wrong").click()
        expect(checked(page, "Layer")).to_have_accessible_name(re.compile(f"^{name},"))


def test_labels_must_be_as_many_as_the_classes():
    with pytest.raises(kl.KernellabError, match=r"there are 2 names, but one sample's output has shape \(50,\)"):
        kl.explore(CLASSIFIER, Native(), labels=["cat", "dog"])


def test_photos_are_normalised_for_each_channel():
    x = photos(CLASSIFIER, *[Image.new("RGB", (5, 5), (255, 0, 255))] * 2, mean=[0.5, 0.5, 0], std=[0.25, 1, 2])
    assert x.shape == (2, 3, 16, 16) and x.mean(axis=(0, 2, 3)).tolist() == [2, -0.5, 0.5]


@pytest.mark.parametrize(("size", "offset"), [(1, 0), (0.2, 150)])
def test_a_drawing_of_any_size_and_place_is_read(size, offset):
    seven = np.array([[40, 40], [150, 40], [80, 180]]) * size + offset
    ink = drawing.digit([seven.tolist()])
    assert CNN.compile(kl.golden.Builder())(255 * ink[None, :, :, None]).argmax() == 7


def test_a_dot_and_an_empty_pad_are_images_too():
    assert drawing.digit([[[5, 5]]]).max() > 0.5 and not drawing.digit([]).any()
