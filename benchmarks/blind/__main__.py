"""Compares a model inside Redline with the same model alone, by three parties who see nothing of each other.

python -m benchmarks.blind prepare WORK AACR_BENCH/dataset CLONES
python -m benchmarks.blind step WORK RUN CASE [--redline PROGRAM] [--window TOKENS]
python -m benchmarks.blind packets WORK ROUND RUN...
python -m benchmarks.blind score WORK ROUND

The parties' instructions are the Markdown files beside this one. The run `alone` is the reviewer's.
"""

import argparse
from pathlib import Path

from benchmarks.blind.answering import step
from benchmarks.blind.cases import prepare
from benchmarks.blind.judging import score, write_packets
from benchmarks.running import REDLINE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)

    def command(function, *names):
        subparser = commands.add_parser(function.__name__.removeprefix("write_"))
        subparser.set_defaults(function=function)
        subparser.add_argument("work", type=lambda text: Path(text).resolve())
        for name in names:
            subparser.add_argument(name)
        return subparser

    command(prepare, "dataset", "clones")
    stepping = command(step, "run", "case")
    stepping.add_argument("--redline", default=REDLINE)
    stepping.add_argument("--window", default="200000")
    command(write_packets, "round_name").add_argument("runs", nargs="+")
    command(score, "round_name")
    arguments = vars(parser.parse_args())
    arguments.pop("function")(**arguments)


main()
