"""Writes `v1` and `_generated` in `src/interlog` from `proto/`. With `--check`, fails if either is stale.

Run it as `cargo xtask generate python`, which uses the oldest supported protobuf: newer runtimes
load older generated code, but not the other way round.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from generate_types import HEADER, write_types
from google.protobuf.descriptor_pb2 import FileDescriptorSet

HERE = Path(__file__).resolve().parent
PROTO = HERE.parents[1] / "proto"
PACKAGE = HERE / "src/interlog"
FOLDERS = ("v1", "_generated")


def generate(into: Path) -> Path:
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"--proto_path={PROTO}"]
    files = sorted(map(str, PROTO.glob("interlog/v1/*.proto")))
    services = [file for file in files if "\nservice " in Path(file).read_text()]
    descriptors = into / "descriptors.binpb"
    subprocess.run([*protoc, f"--python_out={into}", f"--pyi_out={into}", *files], check=True)
    subprocess.run([*protoc, f"--grpc_python_out={into}", *services], check=True)
    subprocess.run([*protoc, f"-o{descriptors}", "--include_source_info", *files], check=True)
    package = into / "interlog"
    (package / "v1/__init__.py").write_text(HEADER)
    write_types(FileDescriptorSet.FromString(descriptors.read_bytes()).file, package / "_generated")
    return package


def contents(package: Path) -> set[tuple[str, bytes]]:
    files = [file for folder in FOLDERS for file in package.glob(f"{folder}/*.py*")]
    return {(str(file.relative_to(package)), file.read_bytes()) for file in files}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        fresh = generate(Path(scratch))
        if "--check" not in sys.argv:
            for folder in FOLDERS:
                shutil.rmtree(PACKAGE / folder, ignore_errors=True)
                shutil.copytree(fresh / folder, PACKAGE / folder)
        elif stale := sorted({name for name, _ in contents(fresh) ^ contents(PACKAGE)}):
            sys.exit(f"out of date: {', '.join(stale)}. Run `cargo xtask generate python`")


if __name__ == "__main__":
    main()
