"""``leafdx serve``."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from leafdx.cli.console import print_message
from leafdx.cli.options import create_model_option


def serve(
    model: Annotated[Path | None, create_model_option("The home page's model. Default: the starter.")] = None,
    host: Annotated[
        str, Option(help="The address to bind. 0.0.0.0 admits phones, with a token and a QR code.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="The port; 0 selects a free one.")] = 8642,
    projects: Annotated[
        Path | None,
        Option(metavar="DIR", envvar="LEAFDX_PROJECTS", help="Default: in the user data directory."),
    ] = None,
) -> None:
    """Run the web app: diagnose, teach and correct in a browser."""
    import segno

    from leafdx.api.model_files import load
    from leafdx.projects.repository import ProjectRepository
    from leafdx.web.app import create_app
    from leafdx.web.security import AccessPolicy
    from leafdx.web.server import bind_socket, create_server, warm_up_model

    default_model = load(model, cache=False)  # each upload is read once, so caching would only fill the disk
    access, repository = AccessPolicy.for_host(host), ProjectRepository(projects)
    with bind_socket(host, port) as listener:
        warm_up_model(default_model)
        urls = access.list_urls(listener.getsockname()[1])
        server = create_server(create_app(repository, default_model, access))
        print_message(f"Projects are kept in {repository.directory}")
        print_message("Open this link in a browser. Ctrl+C stops the server.")
        print(*urls, sep="\n", flush=True)
        if access.token:
            print_message(
                "Anyone on the network with the link can use and delete your projects. For a phone:"
            )
            segno.make(urls[0], micro=False).terminal(sys.stderr, compact=True)
        with suppress(KeyboardInterrupt):
            server.run([listener])
