from .annotation_ui.app import create_app
from .annotation_ui.server import serve
from .pipelines.aggregate.result import Aggregate
from .pipelines.aggregate.run import aggregate, aggregate_table
from .pipelines.annotate.links import close_link, invite, open_link, revoke
from .pipelines.annotate.pilot import set_aside_pilot
from .pipelines.annotate.simulation import simulate
from .pipelines.build.build import build
from .pipelines.export.run import export
from .pipelines.importing.importing import import_judgements
from .pipelines.ingest.ingest import ingest
from .pipelines.models.baseline import baseline
from .pipelines.models.predict import predict
from .pipelines.project.keeping import backup, move, restore
from .pipelines.project.project import Project
from .pipelines.project.start import init
from .pipelines.project.status import status
from .pipelines.quality.plan import plan
from .pipelines.release.create import release
from .pipelines.release.diff import diff
from .pipelines.release.forget import forget
from .pipelines.release.join import join
from .pipelines.release.publish import publish
from .pipelines.release.reading import Release, load
from .pipelines.release.restore import start_from_release
from .pipelines.release.verify import verify
from .pipelines.spelling.steps import apply_spelling, propose_spelling, undo_spelling
from .schemas.dialogue import Dialogue
from .schemas.errors import InputError, TurnmarkError
from .schemas.project import ProjectFile

__all__ = [
    "Aggregate",
    "Dialogue",
    "InputError",
    "Project",
    "ProjectFile",
    "Release",
    "TurnmarkError",
    "aggregate",
    "aggregate_table",
    "apply_spelling",
    "backup",
    "baseline",
    "build",
    "close_link",
    "create_app",
    "diff",
    "export",
    "forget",
    "import_judgements",
    "ingest",
    "init",
    "invite",
    "join",
    "load",
    "move",
    "open_link",
    "plan",
    "predict",
    "propose_spelling",
    "publish",
    "release",
    "restore",
    "revoke",
    "serve",
    "set_aside_pilot",
    "simulate",
    "start_from_release",
    "status",
    "undo_spelling",
    "verify",
]
