"""The convolutional baselines of the two photo papers, for 64 x 64 pixels."""

from itertools import pairwise

import torch
from torch import nn
from torchvision import models

from leafdx.methods.networks.layers import ClassifierNetwork, PixelsToPlanes

_DENSE_WIDTH = 256


def build_convolutional_network(method: str, class_count: int) -> nn.Module:
    builders = {"resnet": _build_resnet, "alexnet": _build_alexnet, "vgg": _build_vgg, "cnn": _build_cnn}
    body, width = builders[method]()
    head = nn.Sequential(nn.Dropout(0.2), nn.Linear(width, class_count))
    return ClassifierNetwork(nn.Sequential(PixelsToPlanes(), body), head).to(
        memory_format=torch.channels_last
    )


def _build_resnet() -> tuple[nn.Module, int]:
    network = models.resnet18()
    network.fc = nn.Identity()
    return network, 512


def _build_alexnet() -> tuple[nn.Module, int]:
    with torch.device("meta"):  # so that the discarded dense layers allocate no memory
        layers = models.alexnet().features
    for layer in layers.to_empty(device="cpu"):
        if isinstance(layer, nn.Conv2d):
            layer.reset_parameters()
            nn.init.kaiming_normal_(layer.weight)
    return _append_dense_layer(layers, 256)


def _build_vgg() -> tuple[nn.Module, int]:
    return _append_dense_layer(models.vgg.make_layers(models.vgg.cfgs["A"], batch_norm=True), 512)


def _build_cnn() -> tuple[nn.Module, int]:
    layers = nn.Sequential()
    for inputs, outputs in pairwise((3, 16, 32, 64, 128)):
        layers.extend([nn.Conv2d(inputs, outputs, 3, padding=1), nn.MaxPool2d(2)])
        layers.extend([nn.BatchNorm2d(outputs), nn.ReLU()])
    return _append_dense_layer(layers, 128)


def _append_dense_layer(layers: nn.Module, channel_count: int) -> tuple[nn.Module, int]:
    """It replaces the dense layers of AlexNet and VGG, which expect 224 pixels and hold 200 to 500 MB."""
    dense = (nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channel_count, _DENSE_WIDTH), nn.ReLU())
    return nn.Sequential(layers, *dense), _DENSE_WIDTH
