"""`leafdx serve` on loopback: latency for one large photo, and throughput and memory under many clients.

The peer is `leafdx diagnose` on the same photos, with its cache off and its start-up subtracted.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import psutil

import leafdx
from benchmarks.timing import LEAFDX_COMMAND, ResourceUsage, create_phone_photo, measure_leafdx
from leafdx.data.samples import Dataset
from scripts.benchmark_data import get_data_directory, load_crop_photos

BOUNDARY = "leafdx-benchmark-boundary"


def encode_multipart_form(photo: bytes) -> bytes:
    header = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="files"; filename="leaf.jpg"\r\n\r\n'
    return header.encode() + photo + f"\r\n--{BOUNDARY}--\r\n".encode()


def post_photo(connection: HTTPConnection, body: bytes) -> bool:
    connection.request(
        "POST", "/api/diagnose", body, {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
    )
    response = connection.getresponse()
    content = response.read()
    return response.status == 200 and json.loads(content)["results"][0]["status"] != "error"


def measure_cli_per_photo(model: Path, photos: list[Path], output: Path) -> ResourceUsage:
    """Return the marginal wall and CPU time of one photo in `leafdx diagnose`."""
    options = ("-m", model, "-o", output, "--no-cache")
    single, batch = (measure_leafdx("diagnose", *paths, *options) for paths in (photos[:1], photos))
    count = len(photos) - 1
    return ResourceUsage(
        (batch.seconds - single.seconds) / count, (batch.cpu_seconds - single.cpu_seconds) / count
    )


def report_latency(port: int, photo: bytes) -> None:
    body, latencies = encode_multipart_form(photo), []
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        for _ in range(33):
            start = time.perf_counter()
            if not post_photo(connection, body):
                sys.exit("POST /api/diagnose failed for the 12-megapixel photo.")
            latencies.append(1000 * (time.perf_counter() - start))
    print(f"12 megapixels, {len(photo) / 1e6:.1f} MB: median {median(latencies[3:]):.0f} ms")


def report_throughput(
    port: int, server: psutil.Process, photos: list[Path], clients: int, seconds: float, peer: ResourceUsage
) -> None:
    bodies = [encode_multipart_form(path.read_bytes()) for path in photos]
    start, cpu, memory = time.perf_counter(), sum(server.cpu_times()[:2]), []

    def run_client(index: int) -> list[bool]:
        outcomes, client_bodies = [], islice(cycle(bodies), index * len(bodies) // clients, None)
        with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            while time.perf_counter() < start + seconds:
                outcomes.append(post_photo(connection, next(client_bodies)))
        return outcomes

    psutil.cpu_percent()
    with ThreadPoolExecutor(clients) as pool:
        client_outcomes = pool.map(run_client, range(clients))
        for _ in range(6):
            time.sleep(seconds / 6)
            memory.append(f"{server.memory_info().rss / 1e6:.0f}")
        outcomes = [outcome for each in client_outcomes for outcome in each]
    rate, cpu = len(outcomes) / (time.perf_counter() - start), sum(server.cpu_times()[:2]) - cpu
    print(f"{clients} clients for {seconds:g} s: {len(outcomes)} photos, {outcomes.count(False)} errors")
    print(f"  {rate:.1f} photos/s, {rate * peer.seconds:.0%} of the command line's {1 / peer.seconds:.1f}")
    print(
        f"  CPU a photo: {1000 * cpu / len(outcomes):.1f} ms; command line: {1000 * peer.cpu_seconds:.1f} ms"
    )
    print(f"  the server used {cpu / seconds:.2f} cores; the machine was {psutil.cpu_percent():.0f}% busy")
    print(f"  memory every {seconds / 6:g} s: {', '.join(memory)} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--photos", type=int, default=600)
    options = parser.parse_args()
    photos = sorted((get_data_directory() / "photos").glob("*/test/*/*"))[::2][: options.photos]
    with tempfile.TemporaryDirectory() as scratch:
        model, beans = Path(scratch, "beans.leafdx"), load_crop_photos("beans", "train")
        leafdx.train(Dataset("photos", beans[:: len(beans) // 30])).save(model)
        peer = measure_cli_per_photo(model, photos, Path(scratch, "results.csv"))
        command = [
            *LEAFDX_COMMAND,
            "serve",
            "-m",
            str(model),
            "--port",
            "0",
            f"--projects={scratch}/projects",
        ]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as server:
            try:
                port = urlsplit(next(iter(server.stdout or ()))).port or 0
                report_latency(port, create_phone_photo(Path(beans[0].name)))
                report_throughput(
                    port, psutil.Process(server.pid), photos, options.clients, options.seconds, peer
                )
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
