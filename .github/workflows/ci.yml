name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  every-check:
    runs-on: ubuntu-24.04 # its image has Chromium, Firefox and geckodriver
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - name: Set up Colab's Python, for .ci/check-colab
        uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Set up the course's Python, as the default
        uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - name: Install bubblewrap, and the AppArmor profile that lets it create user namespaces
        run: |
          sudo apt-get update
          sudo apt-get install -y apparmor-profiles bubblewrap
          sudo apparmor_parser --replace /usr/share/apparmor/extra-profiles/bwrap-userns-restrict
      - run: .ci/run

  first-command:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.15"] # started by 3.11, start.py has uv fetch 3.15
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        working-directory: José course
    steps:
      - uses: actions/checkout@v7
        with:
          path: José course
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: python start.py init my-workbook
      - run: python start.py test notebooks helpers tests/helpers/algorithms tests/helpers/checking
