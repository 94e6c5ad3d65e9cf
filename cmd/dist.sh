#!/bin/sh
# Builds a static binary for each platform, and packs it with the manual and the
# notices of the code linked into it, in dist/. PLATFORMS chooses fewer.
set -eu
cd "$(dirname "$0")/.."
export CGO_ENABLED=0 LC_ALL=C

# quote LABEL FILE
quote() {
	printf '\n\n======== %s\n\n' "$1"
	cat "$2"
}

# notices prints the licences of Go and of each module linked for $GOOS and $GOARCH.
notices() {
	echo "limitrig is built with the software below, and embeds the Liberation fonts."
	echo "It is based in part on the work of the FreeType Team (www.freetype.org), used under the FreeType License."
	quote "$(go env GOVERSION)" "$(go env GOROOT)/LICENSE"
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/limitrig >dist/modules
	sort -u dist/modules | while read -r module folder; do
		# FreeType offers the GPL as the other choice.
		files=$(cd "$folder" && find . -type f ! -path '*/testdata/*' ! -path '*/.*' ! -name '*.go' ! -name gpl.txt |
			grep -iE 'licen[cs]e|copying|notice|patents' | sort)
		if [ -z "$files" ]; then
			echo "$module has no licence file, so it cannot be shipped." >&2
			exit 1
		fi
		for file in $files; do
			quote "$module: ${file#./}" "$folder/$file"
		done
	done
	rm dist/modules
}

rm -rf dist
for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64}; do
	export GOOS="${platform%/*}" GOARCH="${platform#*/}"
	name=limitrig-$GOOS-$GOARCH
	echo "Building $name" >&2
	mkdir -p "dist/$name"
	go build -trimpath -ldflags '-s -w' -o "dist/$name/" ./cmd/limitrig
	notices >"dist/$name/NOTICES.txt"
	cp -R README.md CHANGELOG.md docs "dist/$name/"
	tar -C dist -czf "dist/$name.tar.gz" "$name"
done

cd dist
sum=sha256sum
command -v $sum >/dev/null || sum="shasum -a 256"
$sum limitrig-*.tar.gz limitrig-*/limitrig* >SHA256SUMS
