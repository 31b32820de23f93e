"""`python -m hiervar` is the `hiervar` command."""

from hiervar.cli import main

if __name__ == "__main__":
    main()
