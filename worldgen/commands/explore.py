"""Open a local page on a scene or a store; alone, on the bundled scenes."""

import argparse
import threading
import webbrowser
from pathlib import Path

from ..errors import require_extra, whole_number
from ..explorer.subject import Grammar, Subject, world_flags
from ..spec.sources import bundled_names
from ..world import open_dataset
from . import recipe_flags
from .arguments import add_scene_flags, is_store, scene_of

_GRAMMAR = Grammar(
    recipe_flags.add_arguments, recipe_flags.names_recipe, recipe_flags.world_of, recipe_flags.dataset_of
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", nargs="?", metavar="SCENE|STORE")
    parser.add_argument("--port", type=int, default=0, metavar="P", help="on 127.0.0.1 (default: 0, any free one)")
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="also answer under this name, a proxy's"
    )
    parser.add_argument("--no-browser", action="store_true", help="print the address, and do not open it")
    add_scene_flags(parser)
    recipe_flags.add_arguments(parser, recipes=False)


def run(options: argparse.Namespace) -> None:
    require_extra("tornado", "explore", "worldgen explore")
    from ..explorer.server import serve

    def announce(address: str, for_browser: str) -> None:
        print(address, "Press Ctrl-C to stop.", sep="\n", flush=True)
        if not options.no_browser:  # A browser that runs in the terminal does not return.
            threading.Thread(target=webbrowser.open, args=[for_browser], daemon=True).start()

    serve(subject_of(options), whole_number("--port", options.port, 0, 65_535), options.allow_host, announce)


def subject_of(options: argparse.Namespace) -> Subject:
    """Open the scene or store once, so that a mistake on the command line ends the command."""
    recipe_flags.scene_only_flags(options)
    if (source := options.source) is None:
        return Subject(_GRAMMAR)
    if is_store(source):
        open_dataset(source)
        return Subject(_GRAMMAR, source if "://" in source else _absolute(source), is_store=True)
    recipe_flags.world_of(options, scene_of(options, source))
    return Subject(
        _GRAMMAR,
        source if source in bundled_names() else _absolute(source),
        parameters=tuple(options.set or ()),
        assets=tuple((name, _absolute(path)) for name, path in options.asset or ()),
        size=options.size,
        layers=None if options.layers is None else tuple(options.layers),
        flags=world_flags(options),
    )


def _absolute(path: str) -> str:
    """Make a path absolute, so that the page's Python line and command work from any folder."""
    return str(Path(path).expanduser().absolute())
