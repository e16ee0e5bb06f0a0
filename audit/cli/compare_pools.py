"""Compare real, synthetic and black demonstration images on the same queries: VL-BICLE's Table 3."""

import argparse

from audit.cli._remedy import add_shared_arguments, try_remedy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--pool",
        metavar="DIR",
        action="append",
        default=[],
        help="a folder that `synthesize` wrote; repeatable. Black images are always compared",
    )
    parser.add_argument("--task", choices=("caption", "pronoun"), default="caption", help="default: caption")
    add_shared_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from audit.mitigation.pools import compare_pools

    return try_remedy("compare-pools", compare_pools, args, pools=args.pool, task=args.task)
