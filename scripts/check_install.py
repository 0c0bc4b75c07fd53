"""Install leafdx with pip in a clean environment outside the checkout, and check the base install.

python -m scripts.check_install          from a wheel, built with uv
python -m scripts.check_install --git    from this repository's git URL (its last commit)

The install must be under `LIMIT_MB` and have no PyTorch. Once the backbone is cached, its commands must
make no network call and write no file to the home directory, where ONNX Runtime keeps its telemetry.
"""

import json
import marshal
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
import venv
import warnings
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LIMIT_MB = 700
# Installed as a .pth module, so that it runs in every Python process. It sees Python's sockets only.
NETWORK_AUDIT_HOOK = """
import os, sys

def record_network_call(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        address = arguments[1]
        host = address[0] if isinstance(address, tuple) else None
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in (None, "127.0.0.1", "::1", "localhost"):
        with open(os.environ["NETWORK_LOG"], "a") as log:
            print(event, host, file=log)
        raise OSError(f"{event} to {host} is blocked")

if "NETWORK_LOG" in os.environ:
    sys.addaudithook(record_network_call)
"""


def run_command(*command: object, directory: Path, expected_status: int = 0) -> str:
    arguments = list(map(str, command))
    process = subprocess.run(arguments, cwd=directory, capture_output=True, encoding="utf-8")
    status, output = process.returncode, process.stdout + process.stderr
    exit_unless(
        status == expected_status, f"{arguments} exited with {status}; expected {expected_status}:\n{output}"
    )
    return output


def exit_unless(condition: object, message: str) -> None:
    if not condition:
        sys.exit(message)


def install_package(directory: Path, from_git: bool) -> Path:
    """Create the virtual environment, and return its directory of executables."""
    source = f"git+{ROOT.as_uri()}"
    if not from_git:
        run_command(
            os.environ.get("UV", "uv"), "build", "--wheel", "--out-dir", directory, ROOT, directory=directory
        )
        source = str(next(directory.glob("*.whl")))
    venv.create(directory / "env", with_pip=True, symlinks=sys.platform != "win32")
    bin_directory = directory / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    options = ("--no-compile", "--disable-pip-version-check")
    run_command(bin_directory / "python", "-m", "pip", "install", *options, source, directory=directory)
    return bin_directory


def list_files(directory: Path) -> list[Path]:
    return [path for path in directory.rglob("*") if path.is_file() and not path.is_symlink()]


def measure_install_megabytes(directory: Path) -> tuple[float, float]:
    """Return the size of the files in ``directory``, and of the bytecode that a default install would add.

    Compiling every module is pip's slowest step, so the bytecode is extrapolated from every 25th module.
    """
    sizes = {path: path.stat().st_size for path in sorted(list_files(directory)) if path.suffix != ".pyc"}
    modules = [path for path in sizes if path.suffix == ".py"]
    sampled_source_bytes = sampled_bytecode_bytes = 0
    for path in modules[::25]:
        with suppress(SyntaxError), warnings.catch_warnings(action="ignore"):
            code = compile(path.read_bytes(), path, "exec")
            sampled_bytecode_bytes += 16 + len(marshal.dumps(code))  # a .pyc header has 16 bytes
            sampled_source_bytes += sizes[path]
    bytecode_bytes = sum(sizes[path] for path in modules) * sampled_bytecode_bytes / sampled_source_bytes
    return sum(sizes.values()) / 1e6, bytecode_bytes / 1e6


def isolate_environment(python: Path, directory: Path) -> None:
    """Cache the backbone's weights, then give subprocesses an empty home and the network audit hook."""
    program = (
        "from leafdx.photos.weights import DINOV2_SMALL, load_weights; load_weights(DINOV2_SMALL); "
        "from huggingface_hub.constants import HF_HUB_CACHE; print(); print(HF_HUB_CACHE, end='')"
    )
    hub_cache = subprocess.check_output([python, "-c", program], cwd=directory, text=True).splitlines()[-1]
    site_packages = next((directory / "env").rglob("site-packages"))
    (site_packages / "network_audit.py").write_text(NETWORK_AUDIT_HOOK)
    (site_packages / "network_audit.pth").write_text("import network_audit\n")
    (directory / "home").mkdir()
    # An allowlist: an inherited variable such as CI or ORT_DISABLE_TELEMETRY could hide telemetry.
    for name in os.environ.keys() - {"PATH", "LANG", "SYSTEMROOT", "LEAFDX_BACKBONE"}:
        del os.environ[name]
    os.environ.update(
        dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA", "TMPDIR", "TEMP"), str(directory / "home")),
        HF_HUB_CACHE=hub_cache,
        LEAFDX_CACHE=str(directory / "cache"),
        MPLCONFIGDIR=str(directory / "matplotlib"),
        NETWORK_LOG=str(directory / "network.log"),
    )


def check_web_app(program: Path, directory: Path) -> None:
    command = [str(program), "serve", "--port", "0", "--projects", "projects"]
    with subprocess.Popen(
        command, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            matches = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stdout or [])
            url = next((match.group() for match in matches if match), None)
            exit_unless(url, "The web app printed no URL.")
            for page in ("/", "/openapi.json"):
                with urllib.request.urlopen(f"{url}{page}", timeout=60) as response:
                    exit_unless(
                        b"leafdx" in response.read(), f"The web app's {page} does not contain 'leafdx'."
                    )
        finally:
            server.terminate()


def main() -> None:
    os.environ.pop("PYTHONPATH", None)  # it could shadow the installed package with the checkout
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch)
        bin_directory = install_package(directory, "--git" in sys.argv)
        leafdx = bin_directory / "leafdx"
        file_megabytes, bytecode_megabytes = measure_install_megabytes(directory / "env")
        megabytes = file_megabytes + bytecode_megabytes
        exit_unless(megabytes < LIMIT_MB, f"The environment takes {megabytes:.0f} MB; LIMIT_MB={LIMIT_MB}.")
        run_command(bin_directory / "python", "-c", "import torch", directory=directory, expected_status=1)

        isolate_environment(bin_directory / "python", directory)
        run_command(leafdx, "demo", "-o", "demo", directory=directory)
        exit_unless((directory / "demo" / "report.html").is_file(), "The demo wrote no report.")
        run_command(leafdx, "diagnose", "demo/unseen/rust", "-o", "starter.jsonl", directory=directory)
        rows = [json.loads(line) for line in (directory / "starter.jsonl").read_bytes().splitlines()]
        exit_unless(
            rows and all(row["best_match"] for row in rows), "A row of starter.jsonl has no best_match."
        )
        arguments = ("train", "demo/leaves", "-o", "m", "--method", "siamese")
        output = run_command(leafdx, *arguments, directory=directory, expected_status=2)
        exit_unless('pip install ".[torch]"' in output, f"A missing extra is not named: {output}")
        check_web_app(leafdx, directory)

        if (network_log := directory / "network.log").exists():
            sys.exit(f"The commands made network calls:\n{network_log.read_text()}")
        home_files = [path for path in list_files(directory / "home") if "fontconfig" not in path.parts]
        exit_unless(not home_files, f"The commands wrote to the home directory: {home_files}")
    print(f"The install takes {megabytes:.0f} MB, with an estimated {bytecode_megabytes:.0f} MB of bytecode.")
    print("It has no PyTorch, makes no network call and writes no telemetry file.")


if __name__ == "__main__":
    main()
