#!/usr/bin/env bash
# Installs hermes as a stranger would, outside the checkout, and runs the morning checklist with each copy:
# from the archive and the .deb that `make dist` made, and from a clone of the last commit.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
	echo "packaging/check.sh: $*" >&2
	exit 1
}

# expect TEXT COMMAND...: the command succeeds, and prints the text.
expect() {
	local output
	output=$("${@:2}") || fail "${*:2} failed: $output"
	[[ $output == *"$1"* ]] || fail "${*:2} did not print '$1': $output"
}

present() {
	for file; do
		[[ -s $file ]] || fail "$file is missing or empty"
	done
}

# try FOLDER VERSION: the hermes in that folder does the main job for a new user.
try() {
	local home
	home=$(mktemp -d "$scratch/home.XXXXXX")
	local hermes=(env -i -C "$home" HOME="$home" TMPDIR="$scratch" PATH="$1:/usr/bin:/bin" hermes)
	printf '%s\n' '- terminal: echo $((6 * 7)) checks' '- "Done: {{result}}"' >"$home/turns.yaml"
	expect "hermes version $2" "${hermes[@]}" --version
	expect '"ok": true' "${hermes[@]}" doctor --offline --json
	expect boot.yaml "${hermes[@]}" init
	expect "42 checks" "${hermes[@]}" batch run boot --script turns.yaml
	expect succeeded "${hermes[@]}" runs list boot
	echo "ok  ${1#"$scratch/"}/hermes"
}

archive=$(echo "$checkout"/dist/hermes-*.tar.gz)
deb=$(echo "$checkout"/dist/hermes_*.deb)
present "$archive" "$deb"
for file in "$archive" "$deb"; do
	expect "${file##*/}: OK" env -C "$checkout/dist" LC_ALL=C sha256sum --check --strict SHA256SUMS
done
version=${archive##*/hermes-}
version=${version%-*-*.tar.gz}

mkdir archive
tar -xzf "$archive" -C archive --strip-components=1
present archive/{LICENSE,README.md,docs/configuration.md,examples,completions/{hermes.bash,_hermes,hermes.fish}}
expect hermes bash -c '. archive/completions/hermes.bash && complete -p hermes'
try "$scratch/archive" "$version"

dpkg-deb -x "$deb" deb
present deb/usr/share/{doc/hermes/{copyright,examples},bash-completion/completions/hermes}
expect "bash, libc6 (>= 2." dpkg-deb --field "$deb" Depends
try "$scratch/deb/usr/bin" "$version"

git -c advice.detachedHead=false clone --quiet "file://$checkout" clone
mkdir -p shared/bin
echo "another hermes" >shared/bin/hermes
make --silent -C clone install PREFIX="$scratch/shared" 2>/dev/null && fail "make install replaced another program"
expect "another hermes" cat shared/bin/hermes
make --silent -C clone install PREFIX="$scratch/prefix"
make --silent -C clone install PREFIX="$scratch/prefix" # an upgrade replaces the earlier copy
rm -rf clone # the installed copy must not need its source
try "$scratch/prefix/bin" ""
