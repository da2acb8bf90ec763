# Builds a wheel and a plain archive for each host, tries the wheel, and attaches them to a draft release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Build the wheel
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
          options=(--release --out dist)
          if [ "$RUNNER_OS" = Linux ]; then
            # Zig links against an old glibc, so that the program runs on any Raspberry Pi OS of 64 bits.
            pip install 'maturin[zig]>=1.9,<2'
            options+=(--zig --compatibility manylinux2014)
          else
            pip install 'maturin>=1.9,<2'
          fi
          maturin build --target "$TARGET" "${options[@]}"
      - name: Install it, and judge the built-in subjects in an empty folder
        run: |
          pip install --no-index dist/*.whl
          mkdir "$RUNNER_TEMP/empty"
          cd "$RUNNER_TEMP/empty"
          mqtt-hil run --tag tour
      - name: Make the archive from the wheel's program
        run: |
          name=mqtt-hil-$TARGET
          python -m zipfile --extract dist/*.whl wheel
          mkdir "$name"
          cp wheel/*.data/scripts/* README.md LICENSE-* "$name"
          chmod +x "$name"/mqtt-hil*
          if [ "$RUNNER_OS" = Windows ]; then
            python -m zipfile --create "dist/$name.zip" "$name"
          else
            tar -czf "dist/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY" --title "$GITHUB_REF_NAME"
