"""The architecture of Han et al. (2019) as a peer: untrained, so for timing only."""

from collections.abc import Callable
from functools import partial

import torch
from timing import CORES
from torchvision.models.detection import fasterrcnn_resnet50_fpn

NAME = "Faster R-CNN ResNet-50 FPN, 600x800, 300 proposals"


def forward_pass() -> Callable[[], object]:
    """One image through the network alone: no file is read, and nothing is stored."""
    torch.manual_seed(0)
    torch.set_num_threads(CORES)
    network = fasterrcnn_resnet50_fpn(
        weights=None,
        weights_backbone=None,
        num_classes=2,
        min_size=600,
        max_size=800,
        rpn_post_nms_top_n_test=300,
    ).eval()
    call = partial(torch.inference_mode()(network), [torch.rand(3, 600, 800)])
    call()
    return call
