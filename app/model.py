"""The Model tab, and the loading of models."""

from pathlib import Path
from typing import Any, NamedTuple

import gradio as gr

from audit import InputError, load_config

from .jobs import Job
from .launch import Launch
from .page import Event, Page, Tab, Updates, render, view
from .workspace import Site, Workspace

_STEPS = 2


class Status(NamedTuple):
    """A model as the page describes it. `state` is `loading`, `ready`, `idle` or `failed`."""

    name: str
    state: str
    text: str
    job: Job
    info: Any = None


def load(site: Site, model: Any) -> Job:
    """Start loading a model, unless that is under way."""

    def work(job: Job) -> Any:
        job.progress("Finding the model's files", 0, _STEPS)
        backend = site.queue.backend(model)
        job.result = backend.info
        job.progress("Loading the weights", 1, _STEPS)
        with site.queue.turn(backend, job, urgent=True):
            return job.result

    job = _load_of(site, model)
    if job is None or not job.running:
        job = Job("Loading the model", work)
        site.loads = [*(pair for pair in site.loads if pair[0] != model), (model, job)]
    return job


def _load_of(site: Site, model: Any) -> Job | None:
    return next((job for known, job in site.loads if known == model), None)


def status(workspace: Workspace) -> Status:
    site, model = workspace.site, workspace.model
    job = _load_of(site, model) or load(site, model)
    name = job.result.id if job.result else model.model
    if job.running:
        stage = "Waiting for the model in use" if job.waiting else job.stage
        return Status(name, "loading", f"{stage}, {_on_disk(name)}{job.elapsed}", job)
    if model.endpoint and not job.error:
        return Status(name, "ready", "Endpoint", job, job.result)
    if site.queue.is_resident(model):
        return Status(name, "ready", "Ready", job, job.result)
    return (
        Status(name, "failed", "Cannot be loaded", job) if job.error else Status(name, "idle", "Loads when used", job)
    )


def _on_disk(name: str) -> str:
    """Say how much of a hub model is here, which is the only sign of a download's progress."""
    from huggingface_hub.constants import HF_HUB_CACHE

    try:
        size = sum(
            blob.stat().st_size for blob in Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}/blobs").iterdir()
        )
    except (OSError, ValueError):
        return ""
    return f"{size / 10**6:,.0f} MB on disk, "


def header(page: Page, workspace: Workspace) -> Updates:
    now = status(workspace)
    return {page.header: render("model", "header", now), page.header_timer: gr.Timer(1, active=now.state == "loading")}


def typed_model(launch: Launch, name: str, endpoint: str) -> Any:
    """Return the `[model]` table for what was typed. The page can neither run code nor send the server's key away."""
    name, endpoint = name.strip(), endpoint.strip()
    if launch.shared:
        raise InputError("Only the models that were named at launch can be used here.")
    if not name:
        raise InputError("Give the name that the endpoint serves the model under." if endpoint else "Name a model.")
    for model in launch.models:
        if (model.model, model.endpoint or "") == (name, endpoint):
            return model
    if name.lower().startswith("python:"):
        raise InputError("A python: model runs code, so it must be named at launch, with --model or --offer.")
    first = launch.config.model
    table = {"endpoint": endpoint, "api_key_env": ""} if endpoint else {"device": first.device, "dtype": first.dtype}
    return load_config(None, {"model": {"model": name, **table}}).model


class ModelTab(Tab):
    key, title = "model", "Model"

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        launch = page.site.launch
        self.current, self.timer = view(elem_id="model-status"), gr.Timer(1, active=False)
        page.actions(self.current, offered=self.choose_offered)
        page.every_tick(self.timer, self.show)
        if not launch.shared:
            view(render("page", "heading", "Another model"))
            with gr.Row():
                name = gr.Dropdown(
                    list(launch.aliases),
                    value=None,
                    allow_custom_value=True,
                    label="Model",
                    min_width=300,
                    info="Pick an alias, or type a hub id, a folder on this machine, or an endpoint's name for it.",
                )
                endpoint = gr.Textbox(
                    label="Endpoint (optional)",
                    min_width=300,
                    placeholder="http://localhost:8000/v1",
                    info="Your images are sent there. One that needs an API key must be named at launch.",
                    max_lines=1,
                )
            button = gr.Button("Use this model", variant="primary", elem_classes="fit")
            page.on([button.click, endpoint.submit], self.choose_typed, name, endpoint)

    def show(self, workspace: Workspace) -> Updates:
        now, launch = status(workspace), self.page.site.launch
        offered = [(model.model, _place(model), model == workspace.model) for model in launch.models]
        cluster = "The Ray cluster that was named at launch" if workspace.model.ray_address else ""
        html = render("model", "current", now, _place(workspace.model) or cluster, offered, launch.shared)
        return {self.current: html, self.timer: gr.Timer(1, active=now.state == "loading")} | header(
            self.page, workspace
        )

    def choose_offered(self, workspace: Workspace, event: Event) -> Updates:
        return self._choose(workspace, self.page.site.launch.models[int(event["key"])])

    def choose_typed(self, workspace: Workspace, name: str | None, endpoint: str | None) -> Updates:
        return self._choose(workspace, typed_model(self.page.site.launch, name or "", endpoint or ""))

    def _choose(self, workspace: Workspace, model: Any) -> Updates:
        workspace.model = model
        load(self.page.site, model).wait(0.2)
        return self.show(workspace)


def _place(model: Any) -> str:
    """Return a model's endpoint without any secret in it, or the empty string."""
    return model.model_dump(mode="json")["endpoint"] or ""
