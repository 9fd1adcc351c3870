"""The groups of options that commands share. Heavy libraries load only when a command runs."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from trueerror.errors import InputError, unknown

if TYPE_CHECKING:
    from trueerror.results.result import Result

File = Annotated[str, Argument(help="A text, xlsx or Parquet table, or - for standard input.")]


def option(panel: str, help: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=help, rich_help_panel=panel, **more)


def undropped(header: Sequence[str], drop: Sequence[str] | None) -> list[str]:
    """The columns that --drop leaves."""
    for name in drop or ():
        if name not in header:
            raise unknown("column", name, header)
    return [name for name in header if name not in (drop or ())]


def keywords_of(options: object) -> Any:
    """A group of options as a verb takes them, where --no-group is group=False."""
    keywords = dict(vars(options))
    if isinstance(groups := keywords["group"], list) and len(groups) < 2:
        keywords["group"] = groups[0] if groups else None
    for role in ("group", "time"):
        if keywords.pop(f"no_{role}"):
            if keywords[role] is not None:
                raise InputError(f"Give --{role} or --no-{role}, not both.")
            keywords[role] = False
    return keywords


@dataclass(frozen=True)
class Reading:
    sheet: Annotated[str | None, option("File", "The worksheet.")] = None
    delimiter: Annotated[str | None, option("File", "What parts the cells.")] = None
    decimal: Annotated[str | None, option("File", "The decimal mark: . or ,")] = None
    date_order: Annotated[str | None, option("File", "dmy or mdy.")] = None
    header: Annotated[int | None, option("File", "The line that names the columns.")] = None
    no_header: Annotated[
        bool, option("File", "No line names the columns: call them x0, x1…", "--no-header")
    ] = False
    na: Annotated[
        list[str] | None,
        option("File", "A value that means missing, such as -200. Repeatable. '' for none."),
    ] = None
    encoding: Annotated[str | None, option("File", "Of the text, such as cp1251.")] = None
    skip: Annotated[str, option("File", "Lines to leave out, such as 5,9.", show_default=False)] = (
        ""
    )
    keep_totals: Annotated[
        bool, option("File", "Keep a last row that looks like totals.", "--keep-totals")
    ] = False
    text: Annotated[list[str] | None, option("File", "A column to keep as text. Repeatable.")] = (
        None
    )

    def read(
        self,
        path: str,
        columns: Any = None,
        time: str | None = None,
        text: Sequence[str] = (),
        spare: bool = False,
    ) -> Any:
        from trueerror.io import read

        lines = self.skip.replace(",", " ").split()
        if not all(line.isdecimal() for line in lines):
            raise InputError(f"--skip takes line numbers, such as 5,9; not {self.skip!r}.")
        if self.no_header and self.header is not None:
            raise InputError("Give --header or --no-header, not both.")
        given = {
            **vars(self),
            "header": False if self.no_header else self.header,
            "na": [value for value in self.na if value] if self.na else None,
            "skip": [int(line) for line in lines],
            "text": [*(self.text or ()), *text],
        }
        del given["no_header"]
        return read(path, columns=columns, time=time, spare=spare, **given)


@dataclass(frozen=True)
class Sampling:
    group: Annotated[
        list[str] | None,
        option("Rows", "A column whose groups stay on one side. Repeat it for crossed groups."),
    ] = None
    time: Annotated[
        list[str] | None,
        option("Rows", "A column that orders the rows in time. For several, the coarsest first."),
    ] = None
    series: Annotated[
        list[str] | None, option("Forecasts", "A column that tells the series apart. Repeatable.")
    ] = None
    season: Annotated[int | None, option("Forecasts", "The times in a season, such as 12.")] = None
    weights: Annotated[
        str | None, option("Rows", "A column of weights, for the fit and the score.")
    ] = None
    counts: Annotated[
        str | None, option("Rows", "A column that says how many rows each line stands for.")
    ] = None
    no_group: Annotated[
        bool, option("Rows", "Split the rows singly, whatever the checks find.", "--no-group")
    ] = False
    no_time: Annotated[
        bool, option("Rows", "Split in any order, whatever the checks find.", "--no-time")
    ] = False
    positive: Annotated[str | None, option("Rows", "The label of the event.")] = None
    at: Annotated[
        float | None, option("Rows", "For Surv(time, event): the time by which risks are scored.")
    ] = None
    seed: Annotated[int, option("Work", "The seed of all that is random.")] = 0
    level: Annotated[float, option("Work", "The level of the intervals.")] = 0.95

    @property
    def columns(self) -> list[str]:
        roles = (
            *(self.group or ()),
            *(self.time or ()),
            *(self.series or ()),
            self.weights,
            self.counts,
        )
        return [name for name in roles if name is not None]

    @property
    def date(self) -> str | None:
        """The column to read as a time, unless that is in several."""
        return self.time[0] if self.time and len(self.time) == 1 else None

    def identifiers(self, named: Sequence[str]) -> list[str]:
        """A group or series is read as written, unless it has a second part among `named`."""
        roles = *(self.group or ()), *(self.series or ())
        return [name for name in roles if named.count(name) == 1]

    @property
    def keywords(self) -> Any:
        return keywords_of(self)


@dataclass(frozen=True)
class Work:
    effort: Annotated[
        str, option("Work", "How many fits to spend: quick, standard or thorough.")
    ] = "standard"
    jobs: Annotated[
        int | None, option("Work", "Worker processes; -1 for all cores.", "--jobs", "--n-jobs")
    ] = None
    scheduler: Annotated[
        str | None, option("Work", "A Dask scheduler's address.", metavar="ADDRESS")
    ] = None
    cache: Annotated[
        Path | None, option("Work", "Keep the fits' predictions here, to reuse.", metavar="FOLDER")
    ] = None

    @contextmanager
    def keywords(self, sampling: Sampling) -> Iterator[Any]:
        """The verbs' keywords, valid while any cluster is connected."""
        from trueerror.execution.cluster import cluster

        # Whatever a user's model prints must not mix with the result.
        with cluster(self.scheduler), redirect_stdout(sys.stderr):
            yield {
                **sampling.keywords,
                "effort": self.effort,
                "n_jobs": self.jobs,
                "cache": self.cache,
            }


@dataclass(frozen=True)
class Output:
    json: Annotated[bool, option("Output", "Print the result as JSON alone.", "--json")] = False
    report: Annotated[Path | None, option("Output", "Save as .html, .md, .json, .csv or .png.")] = (
        None
    )
    overwrite: Annotated[
        bool, option("Output", "Replace a file that trueerror did not write.", "--overwrite")
    ] = False

    def check(self, *sources: str) -> None:
        """Refuses a bad destination before the work, not after."""
        from trueerror.display.save import check_destination

        if self.report is not None:
            inputs = ["/dev/stdin" if name == "-" else name for name in sources]
            check_destination(self.report, inputs, self.overwrite)

    def show(self, result: "Result") -> None:
        from trueerror.display import json

        print(json.render(result.to_dict()).rstrip() if self.json else result)
        if self.report is not None:
            result.save(self.report, self.overwrite)
