"""Run the command line from a clone: python cli.py render shapes3d out.zarr"""

from worldgen.commands.main import main

if __name__ == "__main__":
    raise SystemExit(main())
