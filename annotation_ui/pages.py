"""The annotator's page. It is the same for everyone: the token stays in the address's fragment, and the
script gets everything else from the JSON API."""

import mimetypes
from pathlib import Path

from flask import Blueprint, render_template

# Browsers refuse a module of another type, and Windows' registry often says text/plain.
mimetypes.add_type("text/javascript", ".js")

_STATIC = Path(__file__).parent / "static"
# Named in the page, the modules load side by side, and not one round trip for each level of imports.
_MODULES = sorted(
    path.relative_to(_STATIC).as_posix()
    for pattern in ("dom.js", "keys.js", "desk/*.js", "work/*.js", "widgets/*.js")
    for path in _STATIC.glob(pattern)
)

blueprint = Blueprint(
    "pages", __name__, template_folder="templates", static_folder="static", static_url_path="/static"
)


@blueprint.get("/")
@blueprint.get("/join")
@blueprint.get("/work")
def work() -> str:
    return render_template("work.html", modules=_MODULES)
