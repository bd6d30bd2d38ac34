"""Compiles the nestling binary into the wheel. GOOS and GOARCH choose another platform."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The binary is static, so it suits any C library. Go itself needs macOS 12.
PLATFORM_TAGS = {
    ("linux", "amd64"): "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    ("linux", "arm64"): "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    ("darwin", "amd64"): "macosx_12_0_x86_64",
    ("darwin", "arm64"): "macosx_12_0_arm64",
}


class BinaryHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if shutil.which("go") is None:
            raise RuntimeError("building nestling from source needs Go on the PATH: see https://go.dev/dl, or install a wheel")
        system, processor = subprocess.check_output(["go", "env", "GOOS", "GOARCH"], cwd=self.root, text=True).split()
        if (system, processor) not in PLATFORM_TAGS:
            raise RuntimeError(f"nestling runs on Linux and macOS, on amd64 and arm64, and not on {system} on {processor}")
        # An editable install finds the binary in the source tree.
        folder = "client/python/nestling/bin" if version == "editable" else f"bin/{system}-{processor}"
        binary = Path(self.root, folder, "nestling")
        command = ["go", "build", "-ldflags=-s -w", "-o", str(binary), "./cmd/nestling"]
        subprocess.run(command, cwd=self.root, env={**os.environ, "CGO_ENABLED": "0"}, check=True)
        build_data.update(pure_python=False, tag=f"py3-none-{PLATFORM_TAGS[system, processor]}")
        if version != "editable":
            build_data["force_include"][str(binary)] = "nestling/bin/nestling"
