"""The demonstrations."""

from typing import Annotated

import typer

from trueerror.cli.commands import command
from trueerror.cli.options import Output

app = typer.Typer(no_args_is_help=True, help="See on simulated data why honest error matters.")

Seed = Annotated[int, typer.Option(help="The seed of the simulated data.")]


@command(app)
def overfitting(seed: Seed = 0, *, output: Output) -> None:
    """Training error against true error, as a polynomial's degree rises."""
    from trueerror.studies import demos

    output.check()
    output.show(demos.overfitting(seed))


@command(app)
def noise(seed: Seed = 0, *, output: Output) -> None:
    """A significant regression out of pure noise, and then the honest answer."""
    from trueerror.studies import demos

    output.check()
    output.show(demos.noise(seed))


@command(app)
def methods(
    seed: Seed = 0,
    datasets: Annotated[int, typer.Option(help="How many to simulate.")] = 200,
    *,
    output: Output,
) -> None:
    """Each method's bias, spread and coverage against the known truth."""
    from trueerror.studies import demos

    output.check()
    output.show(demos.methods(seed, datasets))
