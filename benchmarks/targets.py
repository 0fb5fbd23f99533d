"""Verdicts on the project's targets, in lines that `python -m benchmarks` gathers."""

import statistics
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table

MET, MISSED = "met     ", "MISSED  "


def at_most(what: str, figure: float, limit: float, unit: str = "x") -> None:
    print(f"{MET if figure <= limit else MISSED}{what}: {figure:.3g}{unit} (at most {limit:g}{unit})")


def at_least(what: str, figure: float, limit: float, unit: str = "x") -> None:
    print(f"{MET if figure >= limit else MISSED}{what}: {figure:.3g}{unit} (at least {limit:g}{unit})")


def succeeded(results: Iterable[float | Exception]) -> list[float]:
    """No verdict may rest on calls that failed."""
    times = []
    for result in results:
        if isinstance(result, Exception):
            raise result
        times.append(result)
    return times


def median(results: Iterable[float | Exception]) -> float:
    return statistics.median(succeeded(results))


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(title, *(Column(heading, justify="right") for heading in headings), box=None)
    for row in rows:
        table.add_row(*row)
    Console(width=130, markup=False).print(table)
