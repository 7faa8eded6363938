"""The production daemon: camera in, verdict out, and everything that watches over that."""
