"""Writes the gRPC stubs in nestling/v1, or below the folder that is given.

The version of grpcio-tools decides the oldest grpcio and protobuf that the package can use.
"""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).absolute().parent
PROTO = HERE.parents[1] / "proto"

if __name__ == "__main__":
    out = sys.argv[1] if len(sys.argv) > 1 else HERE
    outputs = [f"--{kind}_out={out}" for kind in ("python", "pyi", "grpc_python")]
    sources = sorted(map(str, PROTO.glob("nestling/v1/*.proto")))
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", f"--proto_path={PROTO}", *outputs, *sources], check=True)
