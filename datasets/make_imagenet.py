"""Write imagenet.npz: the names of ImageNet's classes, and a photo. It needs timm and scikit-image."""

from pathlib import Path

import numpy as np
from skimage import data
from timm.data import ImageNetInfo

if __name__ == "__main__":
    info = ImageNetInfo("imagenet-1k")
    names = [info.index_to_description(index).partition(",")[0] for index in range(info.num_classes())]
    np.savez_compressed(Path(__file__).with_name("imagenet.npz"), names=names, cat=data.chelsea())
