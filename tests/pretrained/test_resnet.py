import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file

from kernellab import KernellabError, plots
from kernellab.pretrained import resnet

# The five largest logits for the cat, and three others, from timm 1.0.32 on PyTorch 2.13 in float32:
# create_model("resnet18.a1_in1k", pretrained=True).eval(), after the transform that resolve_data_config gives for it.
TIMM = {285: 2.417003, 281: -1.584571, 282: -2.499631, 287: -2.504499, 954: -5.051592}
TIMM |= {0: -11.461598, 500: -13.046455, 999: -10.135220}


@pytest.mark.slow
def test_the_logits_for_the_cat_are_timms():
    logits = resnet.forward(resnet.parameters(), resnet.normalized(resnet.pixels()))[-1][0]
    np.testing.assert_allclose(logits[list(TIMM)], list(TIMM.values()), rtol=0, atol=2e-5)
    assert resnet.class_names()[logits.argmax()] == "Egyptian cat"


@pytest.mark.parametrize(("mode", "size"), [("RGB", (640, 480)), ("L", (1, 1)), ("RGBA", (2, 50_000)), ("P", (9, 7))])
def test_any_photo_becomes_a_square_of_three_channels(mode, size, tmp_path):
    Image.new(mode, size, "white").save(tmp_path / "photo.png")
    np.testing.assert_array_equal(resnet.pixels(tmp_path / "photo.png"), np.full((224, 224, 3), 255))


def test_a_missing_photo_is_named(tmp_path):
    with pytest.raises(KernellabError, match=r"dog\.jpg: there is no such file"):
        plots.named_photo(photo=tmp_path / "dog.jpg", source=tmp_path)


def test_without_the_weights_a_note_says_why(tmp_path):
    assert "expected a folder that holds model.safetensors. Carry on" in plots.named_photo(source=tmp_path).text
    save_file({"conv1.weight": np.zeros(3)}, tmp_path / "model.safetensors")
    assert "this isn't ResNet-18" in plots.named_photo(source=tmp_path).text
