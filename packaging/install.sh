#!/usr/bin/env bash
# Installs bin/hermes as the given file, unless another program has that name. `make install` runs this.
set -euo pipefail
target=${1:?usage: packaging/install.sh FILE}
if [[ -e $target ]] && ! grep -qaF "$(go list -m)" "$target"; then
	echo "$target is another program, perhaps the Python Hermes Agent, so it was left alone." >&2
	echo "To have both: make install NAME=hermes-runner" >&2
	exit 1
fi
mkdir -p "$(dirname "$target")"
install -m 755 bin/hermes "$target"
