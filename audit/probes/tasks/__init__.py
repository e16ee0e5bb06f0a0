"""The tasks that are run with and without demonstrations, one file each."""

from audit.probes.tasks.base import TASKS, Context, Example, Task, gender_scores, register_task
from audit.probes.types import Reading
from audit.registry import import_all

import_all(__name__)

__all__ = ["TASKS", "Context", "Example", "Reading", "Task", "gender_scores", "register_task"]
