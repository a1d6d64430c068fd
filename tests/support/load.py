"""Workers who keep answering over real HTTP while servers come and go."""

import random
import subprocess
import sys
import threading
import time
from collections import Counter

import httpx

from tests.support.postgres import free_port
from tests.support.study import LABELS, text_of


class Server:
    """`turnmark serve` on a fixed loopback port, so that it can be killed and started again."""

    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self, **options):
        command = [
            sys.executable,
            "-m",
            "turnmark",
            "-C",
            str(self.folder),
            "serve",
            "--port",
            str(self.port),
        ]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)
        assert self.url in self.process.stdout.readline()
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class Load:
    """Each worker resends an answer until it is acknowledged, as the page does. `acknowledged` maps
    (worker, text) to the label, and `unexpected` lists replies other than 200 and 503."""

    def __init__(self, invitations, urls, seconds=900):
        self.acknowledged, self.unexpected = {}, []
        self._urls, self._end, self._stop = urls, time.monotonic() + seconds, threading.Event()
        self._threads = [threading.Thread(target=self._work, args=(each,)) for each in invitations]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def _running(self):
        return not self._stop.is_set() and time.monotonic() < self._end

    def _work(self, invitation):
        rng = random.Random(invitation.worker)
        headers = {"Authorization": f"Bearer {invitation.token}"}

        def post(route, body):
            while self._running():
                try:
                    response = client.post(
                        f"{rng.choice(self._urls)}/api/v1/stages/intent/{route}", json=body
                    )
                    if response.status_code == 200:
                        return response.json()
                    if response.status_code != 503:
                        self.unexpected.append(response.text)
                except httpx.TransportError:
                    pass
                time.sleep(0.1)
            return None

        with httpx.Client(headers=headers, trust_env=False, timeout=30) as client:
            while (reply := post("next", {})) and not reply["done"]:
                time.sleep(0 if reply["tasks"] else 0.05)
                for task in reply["tasks"]:
                    label = rng.choice(LABELS)
                    if post("answers", {"answers": [{"task": task["id"], "value": label}]}):
                        self.acknowledged[invitation.worker, text_of(task)] = label

    def wait_for(self, answers):
        """Until so many more answers are acknowledged."""
        goal, deadline = len(self.acknowledged) + answers, time.monotonic() + 60
        while len(self.acknowledged) < goal:
            assert time.monotonic() < deadline, "the workers got nowhere"
            time.sleep(0.005)

    def wait_until_done(self):
        for thread in self._threads:
            thread.join()

    def assert_all_stored_once(self, study, target):
        rows = study.sql(
            "SELECT workers.name, items.dialogue, label FROM judgements "
            "JOIN workers ON workers.pk = worker JOIN items ON items.pk = item"
        )
        stored = {(worker, f"utterance {dialogue[1:]}"): label for worker, dialogue, label in rows}
        assert self.unexpected == []
        assert len(stored) == len(rows), "an answer was stored twice"
        assert self.acknowledged.items() <= stored.items(), "an acknowledged answer was lost"
        assert len(stored) - len(self.acknowledged) <= len(self._threads)  # those under way at the end
        assert max(Counter(text for _, text in stored).values()) <= target
        assert study.status()["judgements"] == len(rows)
