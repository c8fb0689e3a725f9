import tarfile

from conftest import PACKAGES, package


def test_the_checksums_cover_every_file(user):
    checked = user.run("sh", "-c", 'cd "$0" && shasum --check SHA256SUMS', PACKAGES).splitlines()
    files = {file.name for file in PACKAGES.iterdir()} - {"SHA256SUMS"}
    assert set(checked) == {f"{name}: OK" for name in files}


def test_every_package_has_the_version_of_the_binary(user):
    archive = package("*.tar.gz")
    user.run("tar", "-xzf", archive)
    version = user.run(f"./{archive.name.removesuffix('.tar.gz')}/interlog", "--version").split()[1]
    names = [file.name for file in PACKAGES.glob("interlog*")]
    assert len(names) == 6 and all(f"-{version}" in name for name in names), names


def test_the_archive_has_what_an_operator_needs_and_belongs_to_root():
    with tarfile.open(package("*.tar.gz")) as archive:
        members = archive.getmembers()
    files = {member.name.split("/", 1)[1] for member in members if member.isfile() and member.size}
    completions = {f"completions/{name}" for name in ("interlog.bash", "_interlog", "interlog.fish")}
    assert files == {"interlog", "LICENSE", "README.md", "interlog.service", *completions}
    assert {(member.uid, member.gid) for member in members} == {(0, 0)}
