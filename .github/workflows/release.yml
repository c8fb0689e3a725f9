# Builds the packages of each platform and the image, tries each, and attaches them to a draft release.
# It publishes to no registry.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  packages:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A binary needs the glibc that it was built with, so these build on an older Debian than the image.
          - { platform: linux-x64, runner: ubuntu-24.04, container: "rust:1.95-bookworm" }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm" }
          - { platform: darwin-x64, runner: macos-15-intel, container: "" }
          - { platform: darwin-arm64, runner: macos-15, container: "" }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - if: runner.os == 'Linux'
        run: apt-get update -qq && apt-get install -qq --no-install-recommends python3 python3-venv
      - if: runner.os == 'macOS'
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo xtask dist
      - name: See that the tag names this version
        if: github.ref_type == 'tag'
        run: test "$(target/dist/interlog --version)" = "interlog ${GITHUB_REF_NAME#v}"
      - name: Install the packages, and run the demo from each
        run: INTERLOG_PACKAGES=target/packages cargo xtask test packages
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/packages/interlog*
          if-no-files-found: error

  image:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker build --file docker/Dockerfile --tag interlog .
      - run: docker run --rm interlog demo --auto
      - name: Save the image, for docker load
        shell: bash
        run: |
          version=$(docker run --rm interlog --version | cut -d ' ' -f 2)
          docker tag interlog "interlog:$version"
          docker save "interlog:$version" | gzip > "interlog-image-$version-$PLATFORM.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: image-${{ matrix.platform }}
          path: interlog-image-*.tar.gz
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [packages, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: built
      # Every platform has built the pure packages. The last copy stays.
      - run: |
          mkdir release
          find built -type f -exec cp {} release \;
          cd release
          sha256sum -- * > ../SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "Interlog ${GITHUB_REF_NAME#v}" release/* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
