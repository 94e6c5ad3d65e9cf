.PHONY: build test bench demo dist scorecard interop

build:
	go build -o bin/limitrig ./cmd/limitrig

test:
	go test ./...

# Each benchmark named Against... reports a ratio to a baseline of the same run.
bench:
	go test -p 1 -run '^$$' -bench Against -benchtime 1x ./...

demo: build
	sh cmd/demo.sh

# Archives for six platforms, with notices and checksums. PLATFORMS=linux/amd64 builds one.
dist:
	sh cmd/dist.sh

scorecard:
	cd sim/scorecard && GOGC=400 go test -timeout 2h -full

# Attacks real limiters on loopback. RUNS repeats each case, BUSY=true keeps every
# core busy meanwhile, CASES selects as go test -run does, and RETRIES repeats
# an attack that was inconclusive.
RUNS ?= 1
BUSY ?= false
RETRIES ?= 0
CASES ?= .
interop: export PATH := $(PATH):/usr/sbin
interop: build
	.ci/install nginx:nginx-light haproxy:haproxy npm:npm
	npm ci --prefix sim/interop/limiters --ignore-scripts --no-audit --no-fund
	go -C sim/interop/limiters build -o "$(CURDIR)/bin/limiters" .
	go test -tags interop ./sim/interop -count 1 -timeout 2h -parallel 24 -run '$(CASES)' -runs $(RUNS) -busy=$(BUSY) -retries $(RETRIES)
