"""`python -m inspection.cli` is the `slatecheck` command."""

from inspection.cli.main import main

if __name__ == "__main__":
    main()
