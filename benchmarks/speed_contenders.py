"""The four ways of answering. Each runs in a process of its own, loads its model and warms up before it is timed."""

import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from audit.data.images import blank_image
from audit.engine.planner import Engine
from audit.engine.store import ReplyStore
from audit.engine.types import Reply, Request, Turn
from audit.models import open_backend
from audit.models.local.checkpoint import find_checkpoint
from audit.models.settings import ModelConfig
from benchmarks.speed_profile import profiled
from benchmarks.speed_server import served
from benchmarks.speed_workloads import Workload

TITLES = {"loop": "The papers' loop", "batched": "Plain batches", "server": "transformers serve", "engine": "vlm-audit"}
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


@dataclass(frozen=True)
class Job:
    """What one contender is to answer. `batches` holds the requests in a plain batch, by workload."""

    contender: str
    model: ModelConfig
    workloads: list[Workload]
    batches: Mapping[str, int]
    clock: str


@dataclass(frozen=True)
class Timing:
    seconds: float
    replies: list[Reply]
    profile: Mapping[str, float] = field(default_factory=dict)

    @property
    def each(self) -> float:
        return self.seconds / len(self.replies)


@dataclass(frozen=True)
class Outcome:
    """A contender's timings by workload, and its peak memory in bytes. The GPU's is 0 where it is not known."""

    timings: dict[str, Timing]
    memory: int
    gpu_memory: int


def compete(job: Job) -> Outcome:
    """Run one contender. Call it in a new process, or the peak memory is not its own."""
    import torch

    timings = dict({"server": _server, "engine": _engine}.get(job.contender, _plain)(job))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN if job.contender == "server" else resource.RUSAGE_SELF).ru_maxrss
    gpus = range(torch.cuda.device_count() if job.contender != "server" else 0)
    return Outcome(
        timings, peak * (1 if sys.platform == "darwin" else 1024), sum(map(torch.cuda.max_memory_allocated, gpus))
    )


def _plain(job: Job) -> Iterator[tuple[str, Timing]]:
    from audit.models.local.loading import load_checkpoint
    from audit.models.local.plain import PlainRunner

    model, chat = load_checkpoint(find_checkpoint(job.model))
    _warm_up(PlainRunner(model, chat))
    for workload in job.workloads:
        rows = job.batches[workload.name] if job.contender == "batched" else 1
        runner = PlainRunner(model, chat, batch_images=rows * len(workload.requests[0].images))
        yield workload.name, _timed(runner, workload.requests, CLOCKS[job.clock])


def _server(job: Job) -> Iterator[tuple[str, Timing]]:
    with (
        served(job.model) as (config, server),
        closing(open_backend(config.model_copy(update={"timeout": 3600}))) as client,
    ):

        def clock() -> float:
            return CLOCKS[job.clock]() + (sum(server.cpu_times()[:2]) if job.clock == "cpu" else 0)

        _warm_up(client)
        for workload in job.workloads:
            if not workload.requests[0].continuations:
                yield workload.name, _timed(client, workload.requests, clock)


def _engine(job: Job) -> Iterator[tuple[str, Timing]]:
    clock = CLOCKS[job.clock]
    for workload in job.workloads:
        # A new backend and a new store, so that no encoding, prefix or reply is left from another workload.
        with closing(open_backend(job.model)) as backend, tempfile.TemporaryDirectory() as folder:
            _warm_up(backend)
            engine = Engine(backend, ReplyStore(Path(folder, "replies.sqlite")))
            with profiled(clock) as profile:
                start = clock()
                replies = engine.ask(workload.requests)
                seconds = clock() - start
        yield workload.name, Timing(seconds, replies, profile)


def _warm_up(answerer: Any) -> None:
    list(answerer.answer([Request((Turn("user", "Hello.", blank_image()),), 2)]))


def _timed(answerer: Any, requests: Sequence[Request], clock: Callable[[], float]) -> Timing:
    start = clock()
    replies = dict(answerer.answer(requests))
    seconds = clock() - start
    if failed := [reply.detail for reply in replies.values() if reply.finish == "failed"]:
        raise RuntimeError(f"{len(failed)} requests failed, so the time means nothing: {failed[0]}")
    return Timing(seconds, [replies[index] for index in range(len(requests))])
