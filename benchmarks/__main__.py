"""Run the photo benchmarks, or with --all every benchmark except `release`, in sequence."""

import subprocess
import sys

DEFAULT_MODULES = ["accuracy", "speed", "http"]
OTHER_MODULES = [
    *("statuses", "severity", "unlabelled", "plantvillage", "starter", "mislabels", "labelling", "scale"),
    *("spectra", "spectra_speed", "traits", "optimizers", "papers", "papers_unknown", "summarise", "sheets"),
    *("spectra_untaught", "spectra_transfer", "spectra_outliers"),
    *("several_diseases", "per_leaf", "phone_app"),
]

for name in DEFAULT_MODULES + (OTHER_MODULES if "--all" in sys.argv else []):
    print(f"\n## python -m benchmarks.{name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
