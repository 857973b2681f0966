"""A new Django project, whose admin lets one member of staff view, add, change and delete groups."""

import socket
import time

import packages
from processes import Processes

# The user `ben` logs in with it.
PASSWORD = "leeks-and-kale"
GROUPS = 15
SET_UP = f"""
from django.contrib.auth.models import Group, Permission, User

Group.objects.bulk_create(Group(name=f"Plot {{number}}") for number in range({GROUPS}))
user = User.objects.create_user("ben", password="{PASSWORD}", is_staff=True)
user.user_permissions.set(Permission.objects.filter(content_type__model="group"))
"""


def start(processes: Processes, listener: socket.socket) -> list[str]:
    """Serves the site on the listener's port, and returns the URLs of its content, with the front page first."""
    address, port = listener.getsockname()
    python = packages.python()
    processes.run([python, "-m", "django", "startproject", "plots", "."])
    with (processes.folder / "plots/settings.py").open("a") as settings:
        settings.write(f"ALLOWED_HOSTS = ['{address}']\n")
    processes.run([python, "manage.py", "migrate"])
    processes.run([python, "manage.py", "shell", "--command", SET_UP])

    listener.close()
    server = processes.start([python, "manage.py", "runserver", "--noreload", f"{address}:{port}"])
    while not is_listening(address, port):
        if server.poll() is not None:
            raise processes.failure("Django has ended")
        time.sleep(0.1)

    admin = f"http://{address}:{port}/admin/"
    pages = ["", "auth/", "auth/group/", "auth/group/add/", "password_change/"]
    pages += [f"auth/group/{number}/{view}/" for number in range(1, GROUPS + 1) for view in ("change", "history")]
    return [admin + page for page in pages]


def is_listening(address: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0
