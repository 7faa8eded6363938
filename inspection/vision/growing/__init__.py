"""Region growing from a box, after Fondón, Serrano and Acha. docs/segmentation.md describes each stage."""

from inspection.vision.growing.outline import grow

__all__ = ["grow"]
