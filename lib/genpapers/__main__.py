"""`python -m genpapers`, for a checkout that is on the path but not installed."""

from genpapers.cli.main import main

if __name__ == "__main__":
    main()
