"""The commands behind `make serve` and `make worker`."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from flows import services

app = typer.Typer(help="Run the pipeline from the Prefect UI.", add_completion=False)


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on loopback.")] = 4200,
) -> None:
    """Start a Prefect server, the work pool, the deployments and a worker."""
    address = f"http://{services.HOST}:{port}"
    api = f"{address}/api"
    typer.echo("Starting the Prefect server...", err=True)
    with _until_interrupted(), services.server(port) as server:
        services.deploy(api)
        with services.study_worker(api) as worker, services.sweep_worker(api) as sweeper:
            typer.echo(f"Prefect UI: {address}/deployments  (Ctrl-C stops everything)")
            services.wait_until_one_stops(
                {"server": server, "worker": worker, "sweep worker": sweeper}
            )


@app.command()
def worker(
    api: Annotated[str, typer.Option(help="The server's API: http://127.0.0.1:4200/api.")],
) -> None:
    """Join this checkout to a running server as one more worker."""
    api = api.rstrip("/").removesuffix("/api") + "/api"
    with _until_interrupted():
        if not services.is_healthy(api):
            raise services.ServiceError(
                f"No Prefect server answers at {api}. Is `make serve` running, and the tunnel open?"
            )
        with services.study_worker(api) as process:
            services.wait_until_one_stops({"worker": process})


@contextmanager
def _until_interrupted() -> Iterator[None]:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    try:
        yield
    except _Stop:
        typer.echo("Stopped.", err=True)
    except services.ServiceError as error:
        typer.echo(error, err=True)
        raise typer.Exit(1) from error


def _interrupt(*_: object) -> None:
    # Not KeyboardInterrupt itself, at which subprocess stops waiting for its children.
    raise _Stop


class _Stop(BaseException):
    """Ctrl-C or SIGTERM."""


if __name__ == "__main__":
    app(prog_name="python -m flows")
