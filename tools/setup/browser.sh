#!/usr/bin/env bash
# Installs Chromium for the tests of the web page, where apt can. Without it those tests are skipped, and say so.
set -uo pipefail
command -v chromium >/dev/null || command -v chromium-browser >/dev/null || ! command -v apt-get >/dev/null && exit 0
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
$sudo apt-get update -qq &&
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium >/dev/null ||
  echo "Chromium could not be installed, so the page's tests are skipped." >&2
