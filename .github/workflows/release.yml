# docs/contributing/releases.md says what this publishes, and what it needs.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency: release

defaults:
  run:
    shell: bash

jobs:
  publish:
    # Its C library is older than the image's, so one binary serves for both.
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      actions: read
      contents: write
      packages: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
      TAG: ${{ github.ref_name }}
      IMAGE: ${{ vars.REGISTRY }}/finale-runtime:${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that there is a registry, and that CI has passed
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          : "${REGISTRY:?set the repository variable REGISTRY to HOST/PATH}"
          passed=$(gh run list --workflow ci.yml --commit "$(git rev-parse HEAD)" --status success --json databaseId --jq length)
          if ((passed == 0)); then
            echo "CI has not passed on the commit of $TAG; run this again once it has" >&2
            exit 1
          fi
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-version: 2.9.0-0
          init-shell: none
      - name: Install the tools
        run: |
          micromamba create --yes --override-channels --channel conda-forge --prefix "$RUNNER_TEMP/tools" \
            kubernetes-helm=4.2.0 crane=0.21.6
          echo "$RUNNER_TEMP/tools/bin" >>"$GITHUB_PATH"
          rustup toolchain install 1.95 --profile minimal
      - name: Build
        run: |
          cargo +1.95 build --release --locked
          docker build --file package/image/Containerfile --build-context binary=target/release \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --tag "$IMAGE" package/image
          docker save --output "$RUNNER_TEMP/runtime.tar" "$IMAGE"
          .ci/pack "$TAG" "$IMAGE" target/release/finale "$RUNNER_TEMP/runtime.tar" target/dist
      - name: Push the image, the package and the chart
        env:
          USERNAME: ${{ vars.REGISTRY_USER || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: |
          docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          helm registry login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          docker push "$IMAGE"
          crane push target/dist/*.xpkg "$REGISTRY/finale:$TAG"
          helm push target/dist/*.tgz "oci://$REGISTRY/charts"
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          flags=(--verify-tag --notes "See [the changelog]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$TAG/CHANGELOG.md).")
          if [[ $TAG == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$TAG" "${flags[@]}" target/dist/*
