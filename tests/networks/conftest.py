import numpy as np
import pytest
from PIL import Image

COLOURS = {"blue": (0, 0, 200), "green": (0, 200, 0), "red": (200, 0, 0)}


@pytest.fixture
def colours(tmp_path):
    """Four speckled 16-pixel images of each of three colours."""
    rng = np.random.default_rng(0)
    for name, colour in COLOURS.items():
        folder = tmp_path / "images" / name
        folder.mkdir(parents=True)
        for number in range(1, 5):
            pixels = colour + rng.integers(0, 50, (16, 16, 3))
            Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{name}{number}.png")
    return tmp_path / "images"


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def model_folder(tmp_path, torch):
    """A tiny timm model with random weights, saved as the hub holds one."""
    timm = pytest.importorskip("timm")
    torch.manual_seed(0)
    model = timm.create_model("test_resnet", num_classes=3).eval()
    model.pretrained_cfg.update(input_size=(3, 32, 32), mean=(0.1, 0.2, 0.3), std=(0.5, 0.6, 0.7))
    model.pretrained_cfg["interpolation"] = "bicubic"
    folder = tmp_path / "model"
    timm.models.save_for_hf(
        model, folder, {"label_names": ["red", "green", "blue"]}, safe_serialization=True
    )
    return folder
