"""Options that several commands share, each as a function that makes its field."""

from functools import partial

from melonnet.messages import mark
from melonnet.options import NOT_IN_APP, REQUIRED, declare

argument = partial(declare, default=REQUIRED, is_argument=True, is_input=True)
output = partial(declare, metavar="FILE", front_ends=NOT_IN_APP)
columns = partial(declare, metavar="COL", section="columns", default=())

table = partial(
    argument, mark("A CSV, text, workbook, Parquet, MATLAB or ARFF file; - is stdin."), "", "DATA"
)
tables = partial(
    argument,
    mark(
        "A CSV, text, workbook, Parquet, MATLAB or ARFF file; - is stdin. Or a folder of CSV or "
        "Parquet files, or a pattern in quotes."
    ),
    metavar="DATA",
)
model = partial(argument, mark("A file written by fit."), metavar="MODEL")
report = partial(output, mark("Write an HTML report."), metavar="PAGE", file="report.html")
json = partial(declare, mark("Print the result as JSON."), default=False, front_ends=("terminal",))
force = partial(
    declare,
    mark("Replace a file that holds something else."),
    default=False,
    section="advanced",
    front_ends=NOT_IN_APP,
)
cluster = partial(
    declare,
    mark("Work on this Dask scheduler's workers."),
    metavar="ADDRESS",
    section="advanced",
    front_ends=NOT_IN_APP,
)
drop = partial(columns, mark("Leave a column out."), mark("Use: left out"))
keep = partial(columns, mark("Use a column that was left out."), mark("Use: input"))
categorical = partial(columns, mark("Treat numbers as categories."), mark("Kind: categories"))
