"""The slatecheck application: teaching, inspection, records, the line daemon, the display and reports."""

from importlib.metadata import version

RELEASE = version("slatecheck")
