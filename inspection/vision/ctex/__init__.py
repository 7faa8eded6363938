"""CTex: segmentation by colour and texture, after Whelan and Ghita. docs/segmentation.md describes each stage."""

from inspection.vision.ctex.diffusion import diffuse, grain_k
from inspection.vision.ctex.histograms import block_histograms
from inspection.vision.ctex.palette import label_colours, learn_palette
from inspection.vision.ctex.segmentation import segment
from inspection.vision.ctex.settings import Features, Settings
from inspection.vision.ctex.texture import TEXTURE_CODES, contrast_edges, lbp_contrast, uniform_folding

__all__ = [
    "TEXTURE_CODES",
    "Features",
    "Settings",
    "block_histograms",
    "contrast_edges",
    "diffuse",
    "grain_k",
    "label_colours",
    "lbp_contrast",
    "learn_palette",
    "segment",
    "uniform_folding",
]
