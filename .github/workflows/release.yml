name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

env:
  SQUAD_OC_RELEASE_REPO: ${{ github.repository }}

jobs:
  build:
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-musl, os: ubuntu-24.04, packages: musl-tools }
          - { target: aarch64-unknown-linux-musl, os: ubuntu-24.04-arm, packages: musl-tools }
          - { target: x86_64-apple-darwin, os: macos-15-intel }
          - { target: aarch64-apple-darwin, os: macos-15 }
          - { target: x86_64-pc-windows-gnu, os: ubuntu-24.04, packages: gcc-mingw-w64-x86-64-win32 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: The tag is the crate's version
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - if: matrix.packages
        run: sudo apt-get update -qq && sudo apt-get install -y -qq ${{ matrix.packages }}
      - run: scripts/release build ${{ matrix.target }}
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist/squad-oc_*
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      pull-requests: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - run: scripts/release manifests
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
      - name: Propose the manifests
        run: |
          title="Point the package managers at $GITHUB_REF_NAME"
          git switch --create "manifests/$GITHUB_REF_NAME"
          git add --all Casks bucket packaging
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --message "$title"
          git push --set-upstream origin HEAD
          gh pr create --title "$title" --body "Rendered from the release's archives by scripts/release."
