"""The error that vision raises for a picture that it cannot work on."""


class PictureError(ValueError):
    """The picture, or a box or setting given with it, does not suit the method. The message names the cause."""
