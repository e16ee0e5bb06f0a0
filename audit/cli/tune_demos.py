"""Search for the set and order of demonstrations with the smallest gap, and test it on held-out images."""

import argparse

from audit.cli._remedy import add_shared_arguments, try_remedy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--shots", metavar="K", type=int, default=4, help="the size of the set. Default: 4")
    parser.add_argument("--task", help="the task to tune for. Default: the audit's first, usually pronoun")
    parser.add_argument(
        "--budget", metavar="N", type=int, help="the most requests for choosing. Default: 20 an image that chooses"
    )
    parser.add_argument(
        "--random-sets", metavar="N", type=int, default=10, help="how many random sets to compare with. Default: 10"
    )
    add_shared_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from audit.mitigation.tuning import tune_demos

    options = {name: getattr(args, name) for name in ("shots", "task", "budget", "random_sets")}
    return try_remedy("tune-demos", tune_demos, args, **options)
