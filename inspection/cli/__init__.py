"""The command line. Commands are thin, and import what they need when they run, so that `--help` is quick."""
