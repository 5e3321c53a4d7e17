name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # Debian, whose chromium package is the browser itself.
    container: python:3.15-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
