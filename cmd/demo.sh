#!/bin/sh
# Simulates a policy, then attacks a correct and a faulty reference server, and
# writes the reports to out/. It needs nothing but the binary.
set -eu
limitrig=${LIMITRIG:-bin/limitrig}
policy="cos --set organisation.limit=10 --set organisation.per=3s"
server=
trap '[ -z "$server" ] || kill "$server"' EXIT
trap 'exit 130' INT TERM
mkdir -p out

# attack NAME STATUS [FLAG]... serves with the flags, and expects that exit status.
# shellcheck disable=SC2086 # $policy is several arguments
attack() {
	name=$1 expected=$2
	shift 2
	printf '\n== Attacking a %s server\n' "$name"
	: >out/url
	"$limitrig" serve $policy --listen 127.0.0.1:0 "$@" >out/url 2>"out/$name.log" &
	server=$!
	until [ -s out/url ]; do
		kill -0 "$server"
		sleep 0.1
	done
	status=0
	"$limitrig" attack $policy --mint key --url "$(cat out/url)/v1/things" \
		--report "out/$name.html" --junit "out/$name.xml" || status=$?
	kill "$server"
	wait "$server"
	server=
	rm out/url
	if [ "$status" != "$expected" ]; then
		echo "The exit status is $status, where $expected is expected." >&2
		exit 1
	fi
}

echo "== Simulating a burst across a window's boundary"
"$limitrig" sim boundary-burst --report out/boundary-burst.html
attack correct 0
attack faulty 1 --fault one-too-many
printf '\nThe reports are out/boundary-burst.html, out/correct.html and out/faulty.html.\n'
