"""A real Turkle on loopback. Run as a script by Turkle's own Python, it is the site; `turkle` starts it."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "only-for-tests"
USERS = ("lead", "worker1", "worker2")
urlpatterns = []


@contextmanager
def turkle(folder):
    """Gives the site's address. `lead` is its administrator."""
    from tests.support.envs import environment

    # -I keeps this file's folder off the path, where it would hide the turkle package.
    command = [environment("turkle") / "python", "-I", __file__, folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as site:
        try:
            yield f"http://127.0.0.1:{int(site.stdout.readline())}"
        finally:
            site.terminate()


def _configure(folder):
    from django.conf import settings

    contrib = ["admin", "auth", "contenttypes", "sessions", "messages", "staticfiles", "humanize"]
    processors = [
        "django.template.context_processors.request",
        "django.contrib.auth.context_processors.auth",
        "django.contrib.messages.context_processors.messages",
        "turkle.utils.turkle_vars",
    ]
    settings.configure(
        SECRET_KEY=PASSWORD,
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        STATIC_URL="/static/",
        LOGIN_REDIRECT_URL="/",
        USE_TZ=True,
        TIME_ZONE="UTC",
        X_FRAME_OPTIONS="SAMEORIGIN",
        TURKLE_AUTO_ACCEPT_DEFAULT=False,
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": Path(folder) / "turkle.db"}},
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        AUTHENTICATION_BACKENDS=[
            "django.contrib.auth.backends.ModelBackend",
            "guardian.backends.ObjectPermissionBackend",
        ],
        INSTALLED_APPS=[
            "turkle",
            *(f"django.contrib.{app}" for app in contrib),
            *("djaa_list_filter2", "guardian", "rest_framework", "rest_framework.authtoken"),
        ],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
        ],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {"context_processors": processors},
            }
        ],
    )


def _serve(folder):
    import logging

    import django

    _configure(folder)
    django.setup()
    from django.contrib import admin
    from django.contrib.auth.models import User
    from django.contrib.staticfiles.handlers import StaticFilesHandler
    from django.core.management import call_command
    from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
    from django.core.wsgi import get_wsgi_application
    from django.urls import include, path

    urlpatterns.extend(
        [
            path("admin/", admin.site.urls),
            path("api/", include("turkle.api.urls")),
            path("", include("django.contrib.auth.urls")),
            path("", include("turkle.urls")),
        ]
    )
    call_command("migrate", verbosity=0)
    for name in USERS:
        User.objects.create_user(
            name, password=PASSWORD, is_staff=name == "lead", is_superuser=name == "lead"
        )
    server = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
    server.set_app(StaticFilesHandler(get_wsgi_application()))
    logging.getLogger("django.request").addHandler(logging.StreamHandler())
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    _serve(sys.argv[1])
