"""The options that replay and the reports share."""

from typing import Annotated

import typer

Start = Annotated[
    str | None, typer.Option("--from", metavar="TIME", help="A date or time on the plant's clock: 2027-03-28T06:00.")
]
End = Annotated[str | None, typer.Option("--to", metavar="TIME", help="Up to this time, or to the end of this date.")]
Day = Annotated[str | None, typer.Option(metavar="DATE", help="One day or, with --shift, the day that it starts on.")]
Shift = Annotated[str | None, typer.Option(metavar="NAME", help="One shift; without --day, the latest of that name.")]
Lot = Annotated[str | None, typer.Option(metavar="NAME", help="One lot.")]
Station = Annotated[str | None, typer.Option(metavar="NAME", help="One station.")]
WorkerCount = Annotated[
    int | None, typer.Option("--workers", min=1, max=256, metavar="N", help="Processes to use; by default, one a core.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines, with the totals last.")]
