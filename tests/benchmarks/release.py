"""The last release, which benchmarks time beside this checkout."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

COMMIT = "1a3e79c"


def release(work: Path) -> str | None:
    """A folder from which the release can be imported, built from git unless one was named."""
    if named := os.environ.get("TBFRAME_BENCH_RELEASE"):
        return named
    folder = work / f"release-{COMMIT}"
    if not any(folder.glob("tbframe/_scan/_kernel.*[od]")):
        checkout = Path(__file__).parents[2]
        archive = subprocess.run(["git", "archive", COMMIT], cwd=checkout, capture_output=True)
        if archive.returncode:
            print(f"Without commit {COMMIT} in git, or --release, the release is not timed.\n")
            return None
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(source := folder.with_name("release-source"), filter="data")
        install = ["install", "-q", "--no-deps", "--upgrade", "--target", folder, source]
        needs_kernel = os.environ | {"TBFRAME_REQUIRE_KERNEL": "1"}
        subprocess.run([sys.executable, "-m", "pip", *install], env=needs_kernel, check=True)
    return str(folder)
