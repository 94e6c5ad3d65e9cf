.PHONY: build test demo scorecard

build:
	go build -o bin/limitrig ./cmd/limitrig

test:
	go test ./...

demo: build
	sh cmd/demo.sh

scorecard:
	cd sim/scorecard && GOGC=400 go test -timeout 2h -full
