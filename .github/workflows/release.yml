# On a tag, builds for every platform, and keeps the files with the run. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          # The oldest macOS that each wheel's tag in .ci/release claims. The C parts would take the runner's own.
          - { runner: macos-latest, target: aarch64-apple-darwin, binary: route-codex, macos: "11.0" }
          - { runner: macos-latest, target: x86_64-apple-darwin, binary: route-codex, macos: "10.12" }
          # With the C runtime inside, so that nothing else has to be installed.
          - { runner: windows-latest, target: x86_64-pc-windows-msvc, binary: route-codex.exe, flags: -C target-feature=+crt-static }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target ${{ matrix.target }}
      - run: cargo build --release --locked --target ${{ matrix.target }}
        env:
          RUSTFLAGS: ${{ matrix.flags }}
          MACOSX_DEPLOYMENT_TARGET: ${{ matrix.macos }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/${{ matrix.target }}/release/${{ matrix.binary }}
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target x86_64-unknown-linux-musl,aarch64-unknown-linux-musl
      - uses: actions/download-artifact@v5
        with:
          path: target/prebuilt
      - run: .ci/release
      - name: Check that the tag is the version
        run: test -f "target/dist/route-codex-${GITHUB_REF_NAME#v}.tgz"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: target/dist
