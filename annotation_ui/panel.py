"""The study link that a panel sends its participants to."""

from flask import Blueprint

blueprint = Blueprint("panel", __name__)
