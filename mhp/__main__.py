"""`python -m mhp` is the `mhp` command."""

from mhp.cli.app import main

if __name__ == "__main__":
    main()
