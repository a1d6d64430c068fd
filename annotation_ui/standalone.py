"""One self-contained page with the same widgets as the served one, for MTurk and Turkle.

The page is ASCII, since MTurk refuses 4-byte UTF-8. Apart from the payload it holds no `${`, which a
template would fill in, and no `]]>`, which would end the CDATA section around it. Its style and script
are compressed, to leave most of MTurk's 65,535 bytes to the guidelines and the items.
"""

import base64
import html
import json
import re
import zlib
from functools import cache
from pathlib import Path
from typing import Any

_STATIC = Path(__file__).resolve().parent / "static"
_WIDGETS = {
    "choice": "widgets/choice",
    "spans": "widgets/spans/spans",
    "referents": "widgets/referents/referents",
}
_SHOWN_KEYS = ("kind", "prompt", "labels", "multiple", "hints", "attributes", "links", "flags")

_COMMENT = re.compile(r"^ */\*.*?\*/|^ *// [^\n]*", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:const|class|function) (\w+))", re.MULTILINE)

# Turkle adds a submit button unless the markup has one, and wants at least one field.
_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title></head>
<body><div id="turnmark-desk"><noscript>This task needs JavaScript.</noscript></div>
<input type="hidden" name="answers" id="turnmark-answers"><button type="submit" hidden disabled></button>
<script type="application/json" id="turnmark-setup">{setup}</script>
<script type="application/json" id="turnmark-tasks">{payload}</script>
<script>
const turnmarkCode = Uint8Array.from(atob("{packed}"), (byte) => byte.charCodeAt(0));
new Response(new Blob([turnmarkCode]).stream().pipeThrough(new DecompressionStream("deflate"))).json()
  .then((code) => {{
    for (const tag of ["style", "script"]) {{
      document.head.append(Object.assign(document.createElement(tag), {{textContent: code[tag]}}));
    }}
  }});
</script></body></html>
"""


def standalone_page(
    question: dict[str, Any],
    guidelines_html: str,
    payload: str,
    *,
    consent_html: str | None = None,
    title: str = "Annotation",
) -> str:
    """The page that asks `question` about the tasks in `payload`.

    `payload` becomes the text of a JSON script element as it is: a placeholder such as `${tasks}`, or
    `script_json({"tasks": [{"id", "item"}]})`. The two HTML texts must already be safe. The page submits
    one field, `answers`: an ASCII JSON list of `{"task", "value" or "skip", "seconds", "comment"?}`.
    """
    setup = {
        "question": {key: question[key] for key in _SHOWN_KEYS if key in question},
        "guidelines": guidelines_html,
        "consent": consent_html,
        "title": title,
    }
    return _PAGE.format(
        title=html.escape(title).replace("$", "&#36;").encode("ascii", "xmlcharrefreplace").decode(),
        setup=script_json(setup),
        payload=payload,
        packed=_packed(question["kind"]),
    )


def script_json(data: Any) -> str:
    """ASCII JSON that can end neither a script element nor a CDATA section, and holds no placeholder."""
    text = json.dumps(data, separators=(",", ":"))
    return re.sub(r"[<>&$]", lambda found: f"\\u{ord(found[0]):04x}", text)


def _compact(path: Path) -> str:
    """A source file without its comments and indentation."""
    lines = _COMMENT.sub("", path.read_text(encoding="utf-8")).splitlines()
    return "\n".join(line.strip() for line in lines if line.strip())


@cache
def _packed(kind: str) -> str:
    """The style and script for one kind, deflated and in Base64."""
    sheets = ["tokens", "widgets/frame", _WIDGETS[kind], "desk/desk"]
    style = "\n".join(_compact(_STATIC / f"{sheet}.css") for sheet in sheets)
    packed = json.dumps({"style": style, "script": _script(kind)}, ensure_ascii=False)
    return base64.b64encode(zlib.compress(packed.encode(), 9)).decode()


def _script(kind: str) -> str:
    """Joins the modules into one script, each in a scope of its own, after those that it imports.

    It knows only the syntax that static/ uses: named imports, and `export` before a declaration.
    """
    names: dict[Path, str] = {}
    parts: list[str] = []

    def include(path: Path) -> str:
        if path not in names:
            source = _IMPORT.sub(
                lambda found: f"const {found[1]} = {include((path.parent / found[2]).resolve())};",
                _compact(path),
            )
            body = f"{_EXPORT.sub('', source)}\nreturn {{{','.join(_EXPORT.findall(source))}}};"
            names[path] = f"module{len(names)}"
            parts.append(f"const {names[path]} = (() => {{\n{body}}})();")
        return names[path]

    page, widget = include(_STATIC / "standalone/main.js"), include(_STATIC / f"{_WIDGETS[kind]}.js")
    return "\n".join(['(() => {"use strict";', *parts, f"{page}.start({widget}.mount);}})();"])
